# Fits each table in a folder as its line in models.csv says, and writes the estimates and the time that each fit took.
suppressMessages({ library(lme4); library(survival) })
setwd(commandArgs(TRUE)[1])
models <- read.csv("models.csv")
results <- lapply(seq_len(nrow(models)), function(at) {
  trials <- read.csv(models$table[at])
  formula <- as.formula(models$formula[at])
  fit_once <- switch(models$peer[at],
    lmer = function() lmer(formula, trials),
    glmer = function() glmer(formula, trials, binomial("probit")),
    survreg = function() survreg(formula, trials, dist = "gaussian"))
  timed <- function() system.time(fit <<- suppressMessages(fit_once()))[["user.self"]]
  cpu_s <- median(replicate(models$repeats[at], timed()))
  table <- if (models$peer[at] == "survreg") summary(fit)$table else coef(summary(fit))
  data.frame(table = models$table[at], term = rownames(table), estimate = table[, 1], error = table[, 2], cpu_s)
})
write.csv(do.call(rbind, results), "results.csv", row.names = FALSE, na = "nan")
