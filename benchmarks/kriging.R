# gstat's side of kriging.py: Rscript kriging.R FOLDER TASK MODEL NUGGET PARTIAL_SILL RANGE NEIGHBORS REPEATS
# Reads samples.bin and cells.bin, writes answers.bin, and prints the least CPU seconds of the kriging alone.
suppressMessages({library(sp); library(gstat)})
given <- commandArgs(trailingOnly = TRUE)
read <- function(name, columns) {
  path <- file.path(given[1], name)
  values <- matrix(readBin(path, "double", file.size(path) / 8), ncol = length(columns), byrow = TRUE)
  points <- setNames(as.data.frame(values), columns)
  coordinates(points) <- ~x + y
  points
}
samples <- read("samples.bin", c("x", "y", "z"))
model <- vgm(as.numeric(given[5]), given[3], as.numeric(given[6]), as.numeric(given[4]))
nmax <- as.numeric(given[7])
if (given[2] == "map") {
  cells <- read("cells.bin", c("x", "y"))
  step <- function() krige(z ~ 1, samples, cells, model, nmax = nmax, debug.level = 0)
} else {
  step <- function() krige.cv(z ~ 1, samples, model, nmax = nmax, verbose = FALSE, debug.level = 0)
}
seconds <- Inf
for (lap in seq_len(as.integer(given[8])))
  seconds <- min(seconds, sum(system.time(kriged <- step())[c("user.self", "sys.self")]))
writeBin(c(kriged$var1.pred, kriged$var1.var), file.path(given[1], "answers.bin"))
cat(seconds, extSoftVersion()[["BLAS"]], sep = "\n")
