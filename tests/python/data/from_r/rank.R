# Writes rank_rows.csv and rank_scores.csv. Run it in this folder, with the packages that the next line loads.
source("../../../bench/peer_runs/importance.R")

set.seed(1)
count <- 160
label <- sample(1:3, count, replace = TRUE, prob = c(0.5, 0.3, 0.2))
noisy <- function(share) ifelse(runif(count) < share, sample(1:3, count, replace = TRUE), label)
rows <- data.frame(
  strong = round(2.5 * label + rnorm(count), 3),
  middle = round(2 * (label == 2) + rnorm(count), 3),
  steps = round(label + rnorm(count, sd = 1.1)),
  noise = round(runif(count), 3),
  colour = factor(c("red", "green", "blue")[noisy(0.3)]),
  flag = factor(c("on", "off", "off")[noisy(0.6)]),
  region = factor(sample(letters[1:5], count, replace = TRUE)),
  class = factor(c("low", "mid", "top")[label])
)
scores <- sapply(references(rows, 2000, shuffles = TRUE), function(measure) unname(measure()))
write.csv(rows, "rank_rows.csv", row.names = FALSE, quote = FALSE)
write.csv(data.frame(feature = head(names(rows), -1), scores), "rank_scores.csv", row.names = FALSE, quote = FALSE)
