# Fits the random-intercept model with lme4, for statistics_speed.py. Prints seconds, intercept and variance.
suppressMessages(library(lme4))
arguments <- commandArgs(trailingOnly = TRUE)
cases <- read.csv(arguments[1])
seconds <- system.time(
  model <- glmer(outcome ~ 1 + offset(qlogis(risk)) + (1 | provider), cases, binomial, nAGQ = as.integer(arguments[2]))
)
cat(seconds[["user.self"]] + seconds[["sys.self"]], fixef(model), VarCorr(model)$provider[1], "\n")
