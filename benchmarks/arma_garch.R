# Fit ARMA(0..5, 0..5)-GARCH(1,1) with fGarch to the returns on standard input.
# Prints CSV: one row an order, with the CPU seconds that garchFit took.
suppressMessages(library(fGarch))
input <- file("stdin")
returns <- scan(input, quiet = TRUE)
close(input)

smallest_root <- function(polynomial) min(Inf, Mod(polyroot(polynomial)))

cat("p,q,seconds,loglik,converged,ar_root,ma_root,persistence\n")
for (p in 0:5) for (q in 0:5) {
  model <- as.formula(sprintf("~ arma(%d, %d) + garch(1, 1)", p, q))
  spent <- system.time(
    fit <- try(suppressWarnings(garchFit(model, data = returns, trace = FALSE)), silent = TRUE),
    gcFirst = FALSE
  )
  outcome <- c(NA, 0, NA, NA, NA)
  if (!inherits(fit, "try-error")) {
    estimates <- coef(fit)
    outcome <- c(
      -fit@fit$llh,
      !grepl("limit|false", fit@fit$message),
      smallest_root(c(1, -estimates[grep("^ar", names(estimates))])),
      smallest_root(c(1, estimates[grep("^ma", names(estimates))])),
      estimates[["alpha1"]] + estimates[["beta1"]]
    )
  }
  cat(paste(c(p, q, spent[["user.self"]] + spent[["sys.self"]], outcome), collapse = ","), "\n", sep = "")
}
