# R's side of jobs.py: the same jobs, from files to GeoTIFFs, as the packages' manuals show them.
arguments <- commandArgs(trailingOnly = TRUE)
job <- arguments[1]; folder <- arguments[2]; out <- arguments[3]
suppressMessages(library(terra))
terraOptions(progress = 0)
samples <- read.csv(file.path(folder, "points.csv"))

if (job == "regional") {
  library(ranger)
  threads <- as.integer(arguments[4])
  layers <- rast(list.files(folder, "^layer.*tif$", full.names = TRUE))
  covariates <- extract(layers, as.matrix(samples[c("x", "y")]))
  grow <- function(rows) ranger(x = covariates[rows, ], y = samples$value[rows], num.trees = 500,
                                quantreg = TRUE, seed = 1, num.threads = threads, verbose = FALSE)
  answer <- function(forest, cells) cbind(
    predict(forest, cells, num.threads = threads, verbose = FALSE)$predictions,
    predict(forest, cells, type = "quantiles", quantiles = c(0.05, 0.5, 0.95), num.threads = threads,
            verbose = FALSE)$predictions)
  held_out <- matrix(NA, nrow(samples), 4)
  for (fold in unique(samples$fold))
    held_out[samples$fold == fold, ] <- answer(grow(samples$fold != fold), covariates[samples$fold == fold, ])
  # terra cannot see the matrix of cells by trees that ranger makes, so it is told to use small blocks.
  predict(layers, grow(TRUE), fun = answer, filename = file.path(out, "prediction.tif"), wopt = list(steps = 40))
  errors <- held_out[, 1] - samples$value
} else {
  suppressMessages({library(sp); library(gstat)})
  coordinates(samples) <- ~x + y
  model <- fit.variogram(variogram(zinc ~ 1, samples), vgm(c("Sph", "Exp", "Gau")))
  set.seed(1)
  errors <- krige.cv(zinc ~ 1, samples, model, nfold = 5, verbose = FALSE)$residual
  grid <- rast(file.path(folder, "dist.tif"))
  cells <- as.data.frame(grid, xy = TRUE)
  coordinates(cells) <- ~x + y
  kriged <- as.data.frame(krige(zinc ~ 1, samples, cells, model, debug.level = 0))
  writeRaster(rast(kriged, type = "xyz", crs = crs(grid)), file.path(out, "prediction.tif"))
}
cat(sqrt(mean(errors^2)))
