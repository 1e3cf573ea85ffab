# Predicted benefit for new patients from grf's causal forest and a lasso with interactions.
lapply(c("grf", "glmnet"), loadNamespace) # so that loading is not timed

forest <- function(kind, x, arm, y, event, horizon, new) {
  fit <- if (kind == "survival") {
    grf::causal_survival_forest(x, y, arm, event, W.hat = mean(arm), horizon = horizon,
                                target = "survival.probability", num.threads = 1)
  } else {
    grf::causal_forest(x, y, arm, W.hat = mean(arm), num.threads = 1)
  }
  predict(fit, new, num.threads = 1)$predictions
}

lasso <- function(kind, x, arm, y, event, horizon, new) {
  family <- c(continuous = "gaussian", binary = "binomial", count = "poisson", survival = "cox")
  centre <- colMeans(x)
  terms <- function(x, treated) {
    cbind(treated, x, (treated - mean(arm)) * sweep(x, 2, centre))
  }
  response <- if (kind == "survival") survival::Surv(y, event) else y
  fit <- suppressWarnings(glmnet::cv.glmnet(
    terms(x, arm), response,
    family = family[[kind]], penalty.factor = c(0, rep(1, 2 * ncol(x))),
    nlambda = 40, lambda.min.ratio = 0.02
  ))
  eta <- function(x, treated) drop(predict(fit, terms(x, treated), s = "lambda.min"))
  outcome <- switch(kind, continuous = identity, binary = plogis, count = exp, survival = {
    risk <- exp(eta(x, arm))
    hazard <- sum(sapply(y[event == 1 & y <= horizon], function(t) 1 / sum(risk[y >= t])))
    function(eta) exp(-hazard * exp(eta))
  })
  outcome(eta(new, 1)) - outcome(eta(new, 0))
}

# The seconds taken, and then the predictions.
run <- function(peer, seed, ...) {
  set.seed(seed)
  seconds <- system.time(found <- get(peer)(...))[["elapsed"]]
  c(seconds, found)
}

list(run = run)
