# Writes rows.csv, a generated table, and what rpart and partykit make of it. Run it in this folder: Rscript make.R
#
# leaves.csv has, for each case, the leaf of each row. tests.csv has Ctree's tests at each node, whose rows are those in
# the leaves numbered from `node` to `last_leaf`.

library(rpart)
suppressMessages(library(partykit))

set.seed(1)
n <- 600
rows <- data.frame(
  x = round(rnorm(n), 3), z = round(rexp(n), 2), count = rpois(n, 3), noise = round(runif(n), 3), constant = 1,
  colour = sample(letters[1:5], n, TRUE), region = sample(LETTERS[1:12], n, TRUE), flag = sample(c("on", "off"), n, TRUE),
  stringsAsFactors = TRUE
)
signal <- with(rows, x * (count > 2) + sqrt(z) + (colour %in% c("b", "d")) + as.integer(region) %% 3 / 2 - (flag == "on") / 2)
rows$value <- round(signal + rnorm(n, sd = 0.5), 3)
rows$two <- factor(ifelse(signal + rnorm(n, sd = 0.5) > 1.6, "yes", "no"))
rows$four <- factor(paste0("c", (findInterval(rows$value, c(1, 2)) + (as.integer(rows$region) %% 4 == 0)) %% 4))
rows$x_gaps <- replace(rows$x, sample(n, 90), NA)
rows$colour_gaps <- replace(rows$colour, sample(n, 90), NA)
write.csv(rows, "rows.csv", row.names = FALSE, quote = FALSE, na = "")

complete <- c("x", "z", "count", "noise", "constant", "colour", "region", "flag")
gaps <- c("x_gaps", "z", "count", "colour_gaps", "flag")
leaves <- list()
tests <- NULL

for (target in c("value", "two", "four")) {
  cart <- function(...) unname(rpart(reformulate(complete, target), rows, xval = 0, ...)$where)
  leaves[[paste("cart", target, "default")]] <- cart()
  leaves[[paste("cart", target, "shallow")]] <- cart(maxdepth = 2)
  leaves[[paste("cart", target, "coarse")]] <- cart(cp = 0.03)
  leaves[[paste("cart", target, "fine")]] <- cart(cp = 0, minsplit = 40, minbucket = 15)

  inferred <- function(case, features, ...) {
    tree <- ctree(reformulate(features, target), rows, majority = TRUE, ...)
    case <- paste("ctree", target, case)
    leaves[[case]] <<- unname(predict(tree, type = "node"))
    for (node in nodeids(tree)) {
      found <- sctest.constparty(tree, node)
      if (is.null(found)) next
      tests <<- rbind(tests, data.frame(
        case, node, last_leaf = max(nodeids(tree, node)), feature = colnames(found),
        statistic = signif(found["statistic", ], 10), p_value = signif(found["p.value", ], 10)
      ))
    }
  }
  inferred("default", complete)
  inferred("shallow", complete, maxdepth = 2)
  inferred("loose", complete, alpha = 0.4, minsplit = 60, minbucket = 25)
  inferred("gaps", gaps)
}
write.csv(data.frame(leaves, check.names = FALSE), "leaves.csv", row.names = FALSE, quote = FALSE)
write.csv(tests, "tests.csv", row.names = FALSE, quote = FALSE)
