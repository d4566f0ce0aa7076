# ranger's side of forest.py, which passes a folder of tables, the number of trees and that of repeats.
library(ranger)
arguments <- commandArgs(trailingOnly = TRUE)
path <- function(name) file.path(arguments[1], name)
cpu <- function(step) sum(system.time(step)[c("user.self", "sys.self")])
least <- function(step) min(replicate(as.integer(arguments[3]), cpu(eval(step, globalenv()))))
# For quantiles, ranger 0.14 ignores num.threads and takes every core. This does nothing on macOS.
invisible(parallel::mcaffinity(parallel::mcaffinity()[1]))

samples <- read.csv(path("samples.csv"))
cells <- as.matrix(read.csv(path("cells.csv")))
seconds <- c(
  fit = cpu(forest <- ranger(x = samples[-1], y = samples[[1]], num.trees = as.integer(arguments[2]),
                             quantreg = TRUE, seed = 1, num.threads = 1, verbose = FALSE)),
  mean = least(quote(means <- predict(forest, cells, num.threads = 1, verbose = FALSE))),
  quantiles = least(quote(spread <- predict(forest, cells, type = "quantiles", quantiles = c(0.05, 0.5, 0.95),
                                            num.threads = 1, verbose = FALSE)))
)
write.csv(cbind(means$predictions, spread$predictions), path("answers.csv"), row.names = FALSE)
cat(seconds)
