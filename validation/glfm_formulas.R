# Evaluate GLFM's mappings and densities at `inputs`. The working directory is its src/GLFMR.
for (file in c(
  sprintf("mapping_functions/f_%s.R", c("g", "p", "n", "o", "c")),
  sprintf("pdf_functions/pdf_%s.R", c("g", "n", "o", "c")), "pdf_p.R"
)) source(file)
params <<- list(s2u = 0) # pdf_p reads this from the workspace

with(inputs, {
  each <- function(f, x) mapply(f, x, mean)
  lending <- function(f, ...) `environment<-`(f, list2env(list(...), parent = globalenv()))
  positive_with <- function(f) each(function(x, m) f(x, 1, m, 0, w, sd^2), positive)
  count_with <- function(f) each(function(x, m) f(x, 1, m, 0, w, sd^2, params), count)

  # The R code's inverse of f_p has a misplaced bracket. Invert f_p itself, numerically.
  inverse <- function(x, mu, w) {
    if (x == mu) -Inf else uniroot(function(y) f_p(y, mu, w) - x, c(-50, 50), tol = 1e-14)$root
  }
  slope <- function(x, mu, w) w / plogis(inverse(x, mu, w))
  # pdf_c averages over 1,000 normal draws. A grid with normal weights removes that noise.
  grid <- seq(-9, 9, length.out = 1000)
  on_grid <- function(x) weighted.mean(x, dnorm(grid))
  exact_c <- lending(pdf_c, rnorm = function(n) grid, mean = on_grid)

  capture.output(real_density <- each(function(x, m) pdf_g(x, 1, m, mu, w, sd^2, params), real))
  list(
    mappings = list(
      real = f_g(mean, mu, w),
      positive = f_p(mean, 0, w),
      count = f_n(mean, 0, w),
      binary = sapply(mean, f_o, cuts[1]) - 1,
      ordinal = sapply(mean, f_o, cuts) - 1,
      categorical = f_c(cbind(0, utility)) - 1
    ),
    densities = list(
      real = real_density,
      # pdf_p divides by 2π where a normal density has its root.
      positive = positive_with(lending(pdf_p, f_p_1 = inverse, df_p_1 = slope)) * sqrt(2 * pi),
      count = count_with(lending(pdf_n, f_p_1 = inverse)),
      binary = each(function(x, m) pdf_o(1, m, cuts[1], 1)[x + 1], binary),
      ordinal = each(function(x, m) pdf_o(1, m, cuts, 1)[x + 1], ordinal),
      categorical = sapply(seq_along(mean), function(i) {
        exact_c(1, t(c(0, utility[i, ])), 1)[categorical[i] + 1]
      })
    ),
    shipped = list(positive = positive_with(pdf_p), count = count_with(pdf_n))
  )
})
