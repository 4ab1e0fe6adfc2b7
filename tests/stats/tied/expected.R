# Writes expected.json from cohort.csv, a simulated cohort in which nearly every time is tied.
# Run it in this folder with Rscript.
suppressMessages({library(survival); library(cmprsk); library(riskRegression)})
d <- read.csv("cohort.csv")
d$y <- as.integer(d$status == 1)
exact <- coxph.control(eps = 1e-11)
cox <- function(formula) {
  fit <- coxph(formula, d, control = exact)
  c(coef(fit), sqrt(diag(vcov(fit))), cox.zph(fit, terms = FALSE)$table[, "chisq"])
}
fine_gray <- crr(d$time, d$status, cbind(d$a, d$b), gtol = 1e-12)
score <- Score(list(d$risk, d$other), Hist(time, status) ~ 1, d, times = 5, cause = 1)
curve <- timepoints(cuminc(d$time, d$status), c(1, 5, 12))
uno <- concordance(Surv(time, y) ~ risk, d, reverse = TRUE, timewt = "n/G2", ymax = 5)
smooth <- lowess(d$risk, d$y, iter = 0)
design <- model.matrix(~ a + site + risk, d)[, -1]
R <- cor(design)
expected <- list(
  strata = cox(Surv(time, y) ~ a + b + strata(site)),
  strata_intervals = cox(Surv(start, time, y) ~ a + b + strata(site)),
  fine_gray = c(fine_gray$coef, sqrt(diag(fine_gray$var))),
  gray = cuminc(d$time, d$status, d$site)$Tests[1, "stat"],
  log_rank = survdiff(Surv(time, y) ~ site, d)$chisq,
  incidence = c(curve$est[1, ], curve$var[1, ]),
  auc = c(score$AUC$score$AUC[1], score$AUC$score$se[1], score$AUC$contrasts$se),
  brier = c(score$Brier$score$Brier[2], score$Brier$score$se[2]),
  uno = c(uno$concordance, sqrt(uno$var)),
  lowess = smooth$y,
  spline = Hmisc::rcspline.eval(d$b, knots = c(-1.5, -0.3, 0.4, 1.6))[1:5, ],
  inflation = c(det(R[2:3, 2:3]) * det(R[-(2:3), -(2:3)]) / det(R), solve(R)[1, 1]),
  t = t.test(d$b[d$y == 1], d$b[d$y == 0])$p.value,
  chi_squared = c(chisq.test(d$site, d$y)$p.value, chisq.test(d$a > 0, d$y)$p.value),
  q = p.adjust(d$other[1:8] / 5, "BH")
)
writeLines(jsonlite::toJSON(lapply(expected, as.vector), digits = 13, pretty = TRUE), "expected.json")
