# The references of `boxwood rank` that are in R. As a script: Rscript importance.R ROWS.csv TREES CTREES relief|none
# It prints a line of CSV for each measure: its name, its CPU seconds, and its score of each feature.

suppressPackageStartupMessages(for (name in c("FSelector", "ranger", "randomForest", "party")) {
  library(name, character.only = TRUE)
})

# By default, party sends rows at random at a split on the feature. With `shuffles`, it shuffles the feature, as we do.
references <- function(rows, trees, ctrees = trees, shuffles = FALSE) {
  filter <- function(measure, ...) function() measure(class ~ ., rows, ...)$attr_importance
  by_ranger <- function(importance) function() {
    forest <- ranger(class ~ ., rows, num.trees = trees, importance = importance, num.threads = 1,
                     respect.unordered.factors = "order")
    forest$variable.importance
  }
  list(
    Chi2 = filter(chi.squared),
    IG = filter(information.gain, unit = "log2"),
    GainR = filter(gain.ratio),
    SU = filter(symmetrical.uncertainty),
    OneR = filter(oneR),
    # A sample larger than the table makes it take each row once, with a warning.
    Rel = function() suppressWarnings(relief(class ~ ., rows, sample.size = nrow(rows) + 1)$attr_importance),
    Rimp = by_ranger("impurity"),
    Rper = by_ranger("permutation"),
    RFi = function() randomForest::importance(randomForest(class ~ ., rows, ntree = trees, importance = TRUE), 1)[, 1],
    PCF = function() varimp(cforest(class ~ ., rows, controls = cforest_unbiased(ntree = ctrees)), pre1.0_0 = shuffles)
  )
}

if (sys.nframe() == 0) {
  arguments <- commandArgs(trailingOnly = TRUE)
  rows <- read.csv(arguments[1], stringsAsFactors = TRUE)
  measures <- references(rows, as.integer(arguments[2]), as.integer(arguments[3]))
  if (arguments[4] != "relief") measures$Rel <- NULL
  invisible(chi.squared(Species ~ ., iris))  # starts Java, outside the timing
  set.seed(0)
  for (name in names(measures)) {
    used <- system.time(scores <- measures[[name]]())
    seconds <- min(used[["elapsed"]], used[["user.self"]] + used[["sys.self"]])
    cat(name, seconds, sprintf("%.15g", scores), sep = ",")
    cat("\n")
  }
}
