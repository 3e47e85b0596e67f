# Usage: Rscript search_restrict.R LAGS < returns.csv
# Prints the seconds that vars::restrict took, then its mask row by row with the constant first.
suppressMessages(library(vars))
lags <- as.integer(commandArgs(trailingOnly = TRUE)[1])
returns <- read.csv(file("stdin"))
search <- function() restrict(VAR(returns, p = lags, type = "const"), method = "ser", thresh = 2)

invisible(search())  # The first call also compiles.
seconds <- system.time(model <- search())[["elapsed"]]
mask <- model$restrictions
cat(seconds, t(mask[, c(ncol(mask), seq_len(ncol(mask) - 1))]))
