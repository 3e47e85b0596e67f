"""Models of one series: ARMA, ARMA-GARCH, and the identification of their orders."""
