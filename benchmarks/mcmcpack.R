# The peer MCMCpack: Rscript mcmcpack.R MODEL TABLE.csv DRAWS.csv ITERATIONS CHAINS
# Writes the draws, one chain after another, and prints the seconds that they took, without the set-up.
suppressMessages(library(MCMCpack))
arguments <- commandArgs(TRUE)
table <- read.csv(arguments[2])
iterations <- as.integer(arguments[4])
chains <- as.integer(arguments[5])

# Each starts at the MLE. This step is the best for a random walk, and mixes better than the default of 1.1.
tune <- 2.38 / sqrt(ncol(table))
chain <- function(seed, iterations) {
  switch(arguments[1],
    linear = MCMCregress(y ~ ., table, burnin = 0, mcmc = iterations, seed = seed),
    logistic = MCMClogit(y ~ ., table, burnin = 0, mcmc = iterations, seed = seed, tune = tune),
    poisson = MCMCpoisson(y ~ ., table, burnin = 0, mcmc = iterations, seed = seed, tune = tune)
  )
}
side_by_side <- function(iterations) parallel::mclapply(seq_len(chains), chain, iterations, mc.cores = chains)

set_up <- system.time(side_by_side(2))[["elapsed"]]
seconds <- system.time(draws <- side_by_side(iterations))[["elapsed"]]
write.csv(do.call(rbind, draws), arguments[3], row.names = FALSE)
cat(seconds - set_up)
