"""From a fitted method to rasters and model files."""
