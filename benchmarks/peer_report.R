# The R script that someone would write in place of `ppl-compare fit`: Rscript peer_report.R MODEL CSV OUT.
suppressPackageStartupMessages(library(MCMCpack))

arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[2])
out <- arguments[3]

if (arguments[1] == "linear") {
  frequentist <- lm(y ~ ., table)
  draws <- MCMCregress(y ~ ., table, seed = 1)
} else {
  frequentist <- glm(y ~ ., binomial, table)
  draws <- MCMClogit(y ~ ., table, seed = 1)
}

dir.create(out, showWarnings = FALSE)
summaries <- list(summary(frequentist), suppressMessages(confint(frequentist)), summary(draws), effectiveSize(draws))
capture.output(print(summaries), file = file.path(out, "summary.txt"))

pdf(file.path(out, "plots.pdf"))
par(mfrow = c(2, 2))
plot(frequentist)
plot(draws)
invisible(dev.off())

# The slopes' estimates on one line, and their posterior means on the next.
slopes <- setdiff(names(table), "y")
writeLines(paste(coef(frequentist)[slopes], collapse = " "))
writeLines(paste(colMeans(draws)[slopes], collapse = " "))
