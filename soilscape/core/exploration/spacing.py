"""How sites are spread."""

from typing import Any

import numpy as np
import shapely

from soilscape.core.arrays import Floats

CLUSTERED, REGULAR = 0.8, 1.2


def spacing(xy: Floats, distances: Floats) -> dict[str, Any]:
    """Clark and Evans's ratio is the mean distance over that of random sites in the same convex hull."""
    hull, count = shapely.linestrings(xy).convex_hull, len(xy)
    # The second term is Donnelly's, for the neighbours that sites near the edge lack.
    random = 0.5 * np.sqrt(hull.area / count) + (0.0514 + 0.0412 / np.sqrt(count)) * hull.length / count
    # On a transect, random sites lie half their mean gap from the nearest.
    along_line = np.hypot(*np.ptp(xy, axis=0)) / count / 2
    ratio = distances.mean() / max(random, along_line)
    return {
        "minimum": distances.min(),
        "median": np.median(distances),
        "mean": distances.mean(),
        "maximum": distances.max(),
        "clark_evans": ratio,
        "pattern": "clustered" if ratio < CLUSTERED else "regular" if ratio > REGULAR else "random",
    }
