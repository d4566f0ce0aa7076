"""The shared workflow: read, plan folds, validate, fit, map by tile, write."""
