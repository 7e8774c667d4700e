# Usage: Rscript trees.R TABLE.csv
# Prints, for rpart and then for ctree, the minimum CPU seconds of a fit and the number of leaves. rpart does none
# of the extra work of its defaults: no cross-validation, and no competing or surrogate splits.

library(rpart)
suppressMessages(library(partykit))

rows <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE, na.strings = "")
batch <- if (nrow(rows) < 2000) 20 else 1 # the clock counts milliseconds

measure_min_time <- function(fit) {
  times <- c()
  while (length(times) < 5 && sum(times) < 3) times <- c(times, sum(system.time(for (i in 1:batch) tree <- fit())[1:2]))
  list(seconds = min(times) / batch, tree = tree)
}

pruned <- measure_min_time(function() rpart(class ~ ., rows, xval = 0, maxcompete = 0, maxsurrogate = 0))
inferred <- measure_min_time(function() ctree(class ~ ., rows, majority = TRUE))
cat(pruned$seconds, sum(pruned$tree$frame$var == "<leaf>"), inferred$seconds, width(inferred$tree), "\n")
