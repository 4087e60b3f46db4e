# Rscript peers.R JOB TABLE.csv ANSWER.csv: writes the best time in seconds, then the answer, one number a line.
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[2], stringsAsFactors = TRUE)
features <- setdiff(names(table), c("project_id", "effort"))
logged <- function() transform(table[c(features, "effort")], size = log(size), effort = log(effort))

jobs <- list(
  mice = function() {
    copies <- mice::mice(table[features], m = 5, maxit = 5, method = "pmm", printFlag = FALSE, seed = 1)
    t(as.matrix(mice::complete(copies, 1)))
  },
  lavaan = function() {
    formula <- paste("effort ~", paste(features, collapse = " + "))
    lavaan::coef(lavaan::sem(formula, logged(), missing = "ml.x", se = "none"))[seq_along(features)]
  },
  norm = function() {
    prepared <- norm::prelim.norm(as.matrix(logged()))
    sigma <- norm::getparam.norm(prepared, norm::em.norm(prepared, showits = FALSE))$sigma
    last <- ncol(sigma)
    solve(sigma[-last, -last], sigma[-last, last])
  },
  robustbase = function() {
    fit <- robustbase::ltsReg(effort ~ ., logged(), alpha = 0.75, mcd = FALSE)
    residuals <- log(table$effort) - model.matrix(effort ~ ., logged()) %*% fit$raw.coefficients
    sum(sort(residuals^2)[seq_len(ceiling(0.75 * nrow(table)))])
  },
  leaps = function() {
    fit <- leaps::regsubsets(effort ~ ., logged(), method = "forward", nvmax = length(features))
    fit$vorder[-1] - 2
  }
)

library(arguments[1], character.only = TRUE)
times <- c()
while (length(times) < 2 || (sum(times) < 1 && length(times) < 30)) {
  started <- Sys.time()
  answer <- jobs[[arguments[1]]]()
  times <- c(times, as.numeric(Sys.time() - started, units = "secs"))
  if (sum(times) > 20) break
}
writeLines(format(c(min(times), answer), digits = 15), arguments[3])
