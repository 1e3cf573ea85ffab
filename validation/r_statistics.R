# What R's own functions give, where the test plugins and `compare` give the same quantities.
library(survival)

two_sample <- list(
  mann_whitney = function(x, event, first) wilcox.test(x[first], x[!first])$p.value,
  welch = function(x, event, first) t.test(x[first], x[!first])$p.value,
  log_rank = function(x, event, first) survdiff(Surv(x, event) ~ first)$pvalue,
  fisher = function(x, event, first) {
    labels <- unique(na.omit(x))
    if (length(labels) < 2) return(1)
    p <- sapply(labels, function(label) fisher.test(x == label, first)$p.value)
    if (length(labels) == 2) p[1] else min(p.adjust(p, "bonferroni"))
  }
)

# Each row is repeated as often as `first` or `second` says.
p_value <- function(test, x, event, first, second) {
  rows <- c(rep(seq_along(x), first), rep(seq_along(x), second))
  suppressWarnings(two_sample[[test]](x[rows], event[rows], seq_along(rows) <= sum(first)))
}

negative_binomial <- function(size) {
  modifyList(poisson(), list(
    variance = function(mu) mu + mu^2 / size,
    dev.resids = function(y, mu, wt) -2 * dnbinom(y, size, mu = mu, log = TRUE)
  ))
}

regression <- function(model, y, event, arm, stratum, shared, own, term) {
  fit_glm <- function(x, family) glm(y ~ x - 1, family, control = list(epsilon = 1e-13, maxit = 99))
  family <- switch(model, linear = gaussian(), logistic = binomial(), negative_binomial = {
    loss <- function(log_size) deviance(fit_glm(shared, negative_binomial(exp(log_size))))
    negative_binomial(exp(optimize(loss, c(-3, 6), tol = 1e-9)$minimum))
  })
  fit <- function(x) {
    if (model != "cox") return(fit_glm(x, family))
    coxph(Surv(y, event) ~ x + strata(stratum), eps = 1e-11)
  }
  adjusting <- cbind(shared, own)
  null <- fit(adjusting)
  full <- fit(cbind(adjusting, term))
  slope <- if (model == "cox") resid(null, "martingale") else resid(null, "working") * null$weights
  weight <- if (model == "cox") event - slope else null$weights
  covariance <- if (model == "cox") vcov(full) else summary(full)$cov.unscaled
  if (model == "linear") { # the HC2 sandwich
    meat <- crossprod(model.matrix(full) * resid(full) / sqrt(1 - hatvalues(full)))
    covariance <- covariance %*% meat %*% covariance
  }

  # The score test of docs/biomarker-method.md, from R's fit under the null.
  fresh <- term - adjusting %*% coef(lm(term ~ adjusting - 1, weights = weight))
  score <- crossprod(fresh, slope)
  least <- if (model == "cox" && ncol(own) > 0) 1 else 0
  by_arm <- weight * pmax(ave(slope^2, arm) / ave(weight, arm), least)
  statistic <- min(sapply(list(slope^2, by_arm), function(variance) {
    crossprod(score, solve(crossprod(fresh, fresh * variance), score))
  }))
  if (model != "linear") statistic <- statistic * (1 - ncol(adjusting) / length(y))

  # The likelihood ratio takes over far in the tail. Its sandwich can only raise this bound.
  misfit <- function(fit) if (model == "cox") -2 * fit$loglik[2] else deviance(fit)
  gain <- misfit(null) - misfit(full)
  if (model %in% c("linear", "negative_binomial")) {
    gain <- gain / (sum((resid(full, "working") * full$weights)^2) / sum(full$weights))
  }
  tail_p <- pchisq(gain, ncol(term), lower.tail = FALSE)
  list(
    least_tail = tail_p * max((tail_p / 1e-8)^(1 / 3), 1),
    estimate = unname(tail(coef(full), ncol(term))),
    standard_error = unname(tail(sqrt(diag(covariance)), ncol(term))),
    p_value = pchisq(statistic, ncol(term), lower.tail = FALSE)
  )
}

# Equations 1 to 4 of the C-IBP's Algorithm 2, for one variable and one comparison.
# `copies` is patients × draws × resamples, and the two groups are draws × patients.
algorithm_2 <- function(x, event, test, effect, copies, first, second) {
  delta <- v <- matrix(NA, dim(copies)[2], dim(copies)[3])
  for (m in seq_len(nrow(v))) {
    for (l in seq_len(ncol(v))) {
      groups <- list(copies[, m, l] * first[m, ], copies[, m, l] * second[m, ])
      # For a censored time, this is the time for each event.
      mu <- sapply(groups, function(g) sum(x * g, na.rm = TRUE) / sum(g[event & !is.na(x)]))
      delta[m, l] <- switch(effect,
        ratio = log2(mu[1] / mu[2]),
        difference = mu[1] - mu[2],
        standardised = (mu[1] - mu[2]) / sd(x, na.rm = TRUE)
      )
      v[m, l] <- p_value(test, x, event, groups[[1]], groups[[2]])
    }
  }
  c(mean(delta), median(v))
}

list(p_value = p_value, regression = regression, algorithm_2 = algorithm_2)
