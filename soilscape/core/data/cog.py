"""Writing cloud-optimised GeoTIFFs tile by tile."""

import colorsys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil

from soilscape.core.data.grid import TILE_SIDE, Grid, Tile
from soilscape.core.data.guard import GDAL_OPTIONS
from soilscape.core.data.rasters import CLASS_TAG

NODATA = -9999.0
_PALETTE = [
    "1f78b4",
    "e6a03c",
    "33a02c",
    "d1495b",
    "8e6bbf",
    "8c5a3c",
    "e78ac3",
    "66c2a5",
    "d9d04a",
    "6b6b6b",
    "a6cee3",
    "fdbf6f",
    "b2df8a",
    "fb9a99",
    "cab2d6",
]


@dataclass(frozen=True)
class Bands:
    """What a raster holds: 32-bit values, or with `labels` one band of class codes, or whole `ids`."""

    names: Sequence[str]
    units: Sequence[str | None] = ()
    labels: Mapping[int, str] | None = None
    ids: bool = False

    @property
    def storage(self) -> tuple[str, float]:
        """The data type and the nodata value."""
        if self.labels is not None:
            return ("uint8", 255) if max(self.labels) < 255 else ("uint16", 65535)
        return ("int32" if self.ids else "float32"), NODATA


def class_colour(index: int) -> tuple[int, int, int]:
    """The colour of the `index`th class, the same in rasters and reports."""
    if index < len(_PALETTE):
        red, green, blue = bytes.fromhex(_PALETTE[index])
    else:
        shade = colorsys.hsv_to_rgb(index * 0.618 % 1, 0.45 + index % 3 * 0.2, 0.9 - index % 4 * 0.12)
        red, green, blue = (round(255 * part) for part in shade)
    return red, green, blue


@contextmanager
def cog_writer(
    path: Path, grid: Grid, bands: Bands, striped: bool = False, threads: int = 1
) -> Iterator[Callable[[Tile, np.ndarray], None]]:
    """Yields `write(tile, values)`, for values of (bands, rows, columns) with NaN as nodata.

    Tiles go to a plain GeoTIFF that is copied at the end, since the COG driver holds a whole map in memory.
    Say `striped` if the tiles are strips of whole rows.
    """
    dtype, nodata = bands.storage
    draft = path.with_name(f"{path.stem}.draft.tif")
    layout = (
        {"blockysize": 1} if striped else {"tiled": True, "blockxsize": TILE_SIDE, "blockysize": TILE_SIDE}
    )
    shape = {"height": grid.height, "width": grid.width, "count": len(bands.names), "dtype": dtype}
    place = {"crs": grid.crs, "transform": grid.transform, "nodata": nodata}
    try:
        with rasterio.Env(**GDAL_OPTIONS):
            with rasterio.open(draft, "w", "GTiff", sparse_ok=True, **shape, **place, **layout) as dataset:
                dataset.descriptions = tuple(bands.names)
                for number, units in enumerate(bands.units, 1):
                    dataset.set_band_unit(number, units or "")
                if bands.labels is not None:
                    dataset.update_tags(
                        1, **{f"{CLASS_TAG}{code}": text for code, text in bands.labels.items()}
                    )
                    dataset.write_colormap(1, {code: class_colour(i) for i, code in enumerate(bands.labels)})

                def write(tile: Tile, values: np.ndarray) -> None:
                    planes = np.where(np.isnan(values), nodata, values).astype(dtype)
                    dataset.write(planes.reshape(-1, tile.height, tile.width), window=tile.window)

                yield write
            rasterio.shutil.copy(
                draft,
                path,
                driver="COG",
                compress="DEFLATE",
                level=1,
                predictor="YES" if dtype == "float32" else "NO",
                resampling="AVERAGE" if dtype == "float32" else "NEAREST",
                bigtiff="IF_SAFER",
                num_threads=threads,
            )
    finally:
        draft.unlink(missing_ok=True)
