"""Writing JSON, CSV and GeoPackage."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_json(path: Path, value: Any) -> None:
    """Strict JSON: NaN and infinities become null."""
    path.write_text(json.dumps(plain(value), indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def plain(value: Any) -> Any:
    """The value in JSON's own types."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_csv(path: Path, columns: Mapping[str, Any]) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    import pandas as pd

    frame = pd.DataFrame(columns)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        frame[name] = frame[name].map(_inert)
    # Only the characters of the line ending are quoted in a cell, so it must have both.
    frame.to_csv(path, index=False, header=[_inert(name) for name in frame], lineterminator="\r\n")


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str) or not cell.startswith(_FORMULA_STARTS):
        return cell
    try:
        float(cell)
    except ValueError:
        return f"'{cell}"
    return cell


def write_geopackage(path: Path, geometries: np.ndarray, columns: Mapping[str, Any], crs: str | None) -> None:
    """One layer of shapely geometries of one type, named after the file."""
    import warnings

    import pyogrio.raw
    import shapely

    kinds = {geometry.geom_type for geometry in geometries}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        pyogrio.raw.write(
            path,
            shapely.to_wkb(geometries),
            [np.asarray(column) for column in columns.values()],
            list(columns),
            driver="GPKG",
            crs=crs,
            geometry_type=max(kinds, key=len, default="Unknown"),
            promote_to_multi=len(kinds) > 1,
            dataset_options={"VERSION": "1.2"},
        )
