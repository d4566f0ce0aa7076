# ranger's side of forest.py, which passes a folder of tables and the number of trees.
library(ranger)
arguments <- commandArgs(trailingOnly = TRUE)
path <- function(name) file.path(arguments[1], name)
cpu <- function(step) sum(system.time(step)[c("user.self", "sys.self")])

samples <- read.csv(path("samples.csv"))
cells <- as.matrix(read.csv(path("cells.csv")))
seconds <- c(
  fit = cpu(forest <- ranger(x = samples[-1], y = samples[[1]], num.trees = as.integer(arguments[2]),
                             quantreg = TRUE, seed = 1, num.threads = 1, verbose = FALSE)),
  mean = cpu(means <- predict(forest, cells, num.threads = 1, verbose = FALSE)),
  quantiles = cpu(spread <- predict(forest, cells, type = "quantiles", quantiles = c(0.05, 0.5, 0.95),
                                    num.threads = 1, verbose = FALSE))
)
write.csv(cbind(means$predictions, spread$predictions), path("answers.csv"), row.names = FALSE)
cat(seconds)
