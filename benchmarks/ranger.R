# One ranger forest per site, as SpatialML grows them. Prints the seconds taken.
# Arguments: a CSV of x, y, the target and the predictors; the bandwidth; threads.
suppressMessages(library(ranger))
arguments <- commandArgs(trailingOnly = TRUE)
sites <- read.csv(arguments[1])
bandwidth <- as.integer(arguments[2])
predictors <- as.matrix(sites[, -(1:3)])
cat(system.time({
  distances <- as.matrix(dist(sites[, 1:2]))
  for (site in seq_len(nrow(sites))) {
    near <- order(distances[site, ])[seq_len(bandwidth)]
    weights <- (1 - (distances[site, near] / max(distances[site, near]))^2)^2
    ranger(x = predictors[near, ], y = sites[near, 3], num.trees = 500, mtry = max(ncol(predictors) %/% 3, 1),
           importance = "impurity", case.weights = weights, num.threads = as.integer(arguments[3]))
  }
})[["elapsed"]])
