# A trial's effects from R's own functions. A trial has the columns y, event, arm (0 or 1), stratum,
# cluster and exposure, beside its covariates and markers. Ratios are returned as logarithms.
library(survival)

regression <- function(kind, trial, terms) {
  if (length(unique(trial$stratum)) > 1) {
    terms <- c(terms, if (kind == "survival") "strata(stratum)" else "factor(stratum)")
  }
  exact <- glm.control(epsilon = 1e-12, maxit = 100)
  switch(kind,
    survival = coxph(reformulate(terms, quote(Surv(y, event))), trial, model = TRUE),
    ordinal = MASS::polr(reformulate(terms, quote(factor(y))), trial,
      Hess = TRUE, control = list(reltol = 1e-14, maxit = 1000)
    ),
    count = MASS::glm.nb(reformulate(c(terms, "offset(log(exposure))"), "y"), trial),
    binary = glm(reformulate(terms, "y"), binomial, trial, control = exact),
    continuous = glm(reformulate(terms, "y"), gaussian, trial)
  )
}

# Each row's influence on each coefficient.
influence_of <- function(fit) {
  if (inherits(fit, "coxph")) {
    return(as.matrix(resid(fit, "dfbeta"))) # what coxph(robust = TRUE) sums
  }
  (model.matrix(fit) * resid(fit, "working") * fit$weights) %*% summary(fit)$cov.unscaled
}

effect <- function(estimate, influence, trial) {
  c(estimate, sqrt(sum(rowsum(influence, trial$cluster)^2)))
}

# The mean prediction if everyone had each arm, contrasted after the function `link`. The influence
# has a part from who was enrolled, and a part from the coefficients.
standardised <- function(fit, trial, link = "identity") {
  link <- make.link(link)
  arms <- lapply(0:1, function(arm) {
    trial$arm <- arm
    x <- model.matrix(formula(fit), trial)
    eta <- drop(x %*% coef(fit))
    predicted <- family(fit)$linkinv(eta)
    influence <- (predicted - mean(predicted)) / nrow(x) +
      influence_of(fit) %*% colMeans(x * family(fit)$mu.eta(eta))
    value <- link$linkfun(mean(predicted))
    list(value = value, influence = influence / link$mu.eta(value))
  })
  effect(arms[[2]]$value - arms[[1]]$value, arms[[2]]$influence - arms[[1]]$influence, trial)
}

# survfit's value for each arm of each stratum, plus each patient's influence on it. Without
# covariates, standardising these weights the strata's Kaplan-Meier values by their sizes.
from_curves <- function(trial, covariates, horizon, type) {
  for (rows in split(seq_len(nrow(trial)), trial[c("arm", "stratum")])) {
    curve <- do.call(survfit, list(Surv(y, event) ~ 1, trial[rows, ])) # resid() reads its call
    at <- summary(curve, times = horizon, rmean = horizon, extend = TRUE)
    value <- if (type == "rmst") at$table[["rmean"]] else at$surv
    trial$value[rows] <- value + length(rows) * resid(curve, times = horizon, type = type)
  }
  cells <- if (length(unique(trial$stratum)) > 1) "arm * factor(stratum)" else "arm"
  standardised(glm(reformulate(c(cells, covariates), "value"), data = trial), trial)
}

# For each scale, the estimate and its robust error, with no small-sample correction.
effects_of <- function(kind, trial, covariates, horizon) {
  fit <- regression(kind, trial, c("arm", covariates))
  own <- if (kind == "ordinal") {
    c(coef(fit)[["arm"]], NA)
  } else {
    effect(coef(fit)[["arm"]], influence_of(fit)[, names(coef(fit)) == "arm"], trial)
  }
  trial$value <- NA
  switch(kind,
    survival = list(
      `hazard ratio` = own,
      `survival difference` = from_curves(trial, covariates, horizon, "pstate"),
      `restricted mean difference` = from_curves(trial, covariates, horizon, "rmst")
    ),
    binary = list(
      `odds ratio` = own,
      `risk difference` = standardised(fit, trial),
      `risk ratio` = standardised(fit, trial, "log"),
      `marginal odds ratio` = standardised(fit, trial, "logit")
    ),
    continuous = list(`mean difference` = standardised(fit, trial)),
    count = list(`rate ratio` = own),
    ordinal = list(`odds ratio` = own)
  )
}

# A marker's coefficient and its model-based error, with the arm in the model.
per_unit <- function(kind, trial, marker) {
  fit <- regression(kind, trial, c(marker, if (var(trial$arm) > 0) "arm"))
  c(coef(fit)[[marker]], sqrt(vcov(fit)[marker, marker]))
}

# The logarithm of the likelihood-ratio p-value, for the marker's normal scores and for its values.
likelihood_ratio <- function(trial, marker) {
  trial$scores <- qnorm((rank(trial[[marker]]) - 0.5) / nrow(trial))
  log_likelihood <- function(terms) regression("survival", trial, terms)$loglik[2]
  gain <- vapply(c("scores", marker), function(term) log_likelihood(c("arm", term)), 0)
  unname(pchisq(2 * (gain - log_likelihood("arm")), 1, lower.tail = FALSE, log.p = TRUE))
}

list(effects = effects_of, per_unit = per_unit, likelihood_ratio = likelihood_ratio)
