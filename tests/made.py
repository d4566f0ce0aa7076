"""Made-up landscapes whose truth is known, and ways to read results."""

import numpy as np
import pandas as pd
import rasterio
from affine import Affine

CRS = "EPSG:32632"
WEST, NORTH, CELL, SIDE = 500_000, 5_500_000, 20, 50
TRANSFORM = Affine(CELL, 0, WEST, 0, -CELL, NORTH)


def write_raster(path, values, transform=TRANSFORM, crs=CRS, names=None, **options):
    planes = values if values.ndim == 3 else values[None]
    count, height, width = planes.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, count, crs, transform, planes.dtype, **options
    ) as dataset:
        dataset.write(planes)
        if names:
            dataset.descriptions = names
    return path


def bands(path):
    """A raster's bands by name, with NaN for nodata."""
    with rasterio.open(path) as dataset:
        return dict(
            zip(dataset.descriptions, dataset.read(masked=True).astype(float).filled(np.nan), strict=True)
        )


def notes(result):
    return "\n".join(result.metrics["notes"])


def gaussian_field(rng, side, reach):
    """A stationary field of unit variance with exponential covariance; `reach` is in cells."""
    lags = np.minimum(np.arange(2 * side), np.arange(2 * side, 0, -1))
    spectrum = np.fft.fft2(np.exp(-np.hypot(lags[:, None], lags) / reach)).real.clip(0)
    return np.fft.ifft2(np.sqrt(spectrum) * np.fft.fft2(rng.normal(size=spectrum.shape))).real[:side, :side]


class Landscape:
    """Clay that follows a relief layer and a layer of three rocks, sampled at random cells."""

    def __init__(self, folder, count=90):
        rng = np.random.default_rng(7)
        self.folder = folder
        self.relief = gaussian_field(rng, SIDE, 15).astype("float32")
        self.rock = np.repeat([np.arange(SIDE) * 3 // SIDE + 1], SIDE, axis=0).astype("uint8")
        self.rows, self.columns = np.divmod(rng.choice(SIDE**2, count, replace=False), SIDE)
        at = self.rows, self.columns
        clay = 30 + 5 * self.relief[at] + np.array([0, 8, -6, 2])[self.rock[at]] + rng.normal(0, 1, count)
        self.points = pd.DataFrame(
            {
                "x": WEST + (self.columns + 0.5) * CELL,
                "y": NORTH - (self.rows + 0.5) * CELL,
                "clay": clay,
                "kind": np.array(["Light", "Medium", "Heavy"])[
                    np.digitize(clay, np.quantile(clay, [0.3, 0.7]))
                ],
                "fold": np.arange(count) % 3,
            }
        )
        self.covariates = [self.raster("relief", self.relief), self.raster("rock", self.rock)]

    def raster(self, name, values, **options):
        (self.folder / name).parent.mkdir(exist_ok=True)
        return write_raster(self.folder / f"{name}.tif", values, **options)

    def inputs(self, **changes):
        usual = {
            "points": self.points,
            "target": "clay",
            "covariates": self.covariates,
            "categorical": "rock",
        }
        return usual | {"method": "knn", "validation": {"scheme": "folds", "column": "fold"}} | changes
