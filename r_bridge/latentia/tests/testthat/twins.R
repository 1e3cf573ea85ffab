# Three built-in plugins, written again in R. The tests of both bridges use them.
list(
  prior = list(
    contract = "Prior", name = "r_gaussian", gaussian = TRUE,
    default_scales = function() list(variance = 1),
    log_density = function(m, scales, log_odds) dnorm(m, 0, sqrt(scales$variance), log = TRUE),
    em_update = function(a, b, inclusion, scales) b / (a + 1 / scales$variance),
    posterior = function(a, b, scales, log_odds) {
      variance <- 1 / (a + 1 / scales$variance)
      list(
        mean = b * variance, variance = variance, inclusion = rep(1, length(a)),
        log_evidence = (b^2 * variance + log(variance / scales$variance)) / 2
      )
    },
    draw = function(a, b, scales, log_odds) {
      variance <- 1 / (a + 1 / scales$variance)
      list(rnorm(length(a), b * variance, sqrt(variance)), rep(1, length(a)))
    },
    start_scales = function(a, b) c(variance = mean((b / a)^2 + 1 / a)),
    update_scales = function(a, posterior, scales) {
      list(variance = mean(posterior$mean^2 + posterior$variance))
    }
  ),
  likelihood = list(
    contract = "IntervalLikelihood", name = "r_real",
    learn = function(cells) {
      shift <- colMeans(cells$values, na.rm = TRUE)
      list(shift = shift, scale = sqrt(colMeans(sweep(cells$values, 2, shift)^2, na.rm = TRUE)))
    },
    interval = function(cells, parameters) {
      rep(list(scale(cells$values, parameters$shift, parameters$scale)), 2)
    },
    log_slope = function(cells, parameters) {
      matrix(-log(parameters$scale), nrow(cells$values), ncol(cells$values), byrow = TRUE)
    },
    decode = function(latent, parameters) t(t(latent) * parameters$scale + parameters$shift)
  ),
  test = list(
    contract = "TwoSampleTest", name = "r_welch",
    p_values = function(cells, first, second) {
      one <- function(column, resample) {
        values <- cells$values[, column]
        groups <- list(rep(values, first[, resample]), rep(values, second[, resample]))
        tryCatch(t.test(groups[[1]], groups[[2]])$p.value, error = function(too_few) 1)
      }
      outer(seq_len(ncol(cells$values)), seq_len(ncol(first)), Vectorize(one))
    }
  )
)
