"""Does SoilGrids show the soil landscape that the survey behind gNATSGO shows? See README.md."""

from pathlib import Path

import click
import numpy as np
import rasterio
from rich.console import Console
from rich.table import Table

import soilscape

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def sliced(source: Path, width: float, path: Path) -> Path:
    """The survey's property in classes, whose edges stand for its boundaries."""
    with rasterio.open(source) as dataset:
        values = np.ma.masked_invalid(dataset.read(1, masked=True) * dataset.scales[0] + dataset.offsets[0])
        profile = dataset.meta | {"count": 1, "dtype": "int32", "nodata": -9999}
    with rasterio.open(path, "w", **profile) as dataset:
        dataset.write(np.floor(values.astype(float) / width + 1e-5).filled(-9999).astype("int32"), 1)
    return path


def evaluate(soilgrids: Path, gnatsgo: Path, width: float, count: int, out: Path) -> dict[str, dict]:
    """The metrics of each job, by the name of its folder in `out`."""
    out.mkdir(parents=True, exist_ok=True)
    survey = sliced(gnatsgo, width, out / "gnatsgo_classes.tif")
    segments = {"method": {"name": "segments", "width": width}, "clusters": 5}
    supercells = {"method": {"name": "supercells", "count": count}, "sweep": {"compactness": [0.1, 0.3, 1]}}
    jobs = {
        "cells": ("compare-maps", {"map": soilgrids, "reference": gnatsgo, "task": "values"}),
        "supercells": ("pattern", {"layers": soilgrids, "survey": survey, **supercells}),
        "segments-soilgrids": ("pattern", {"layers": soilgrids, "survey": survey, **segments}),
        "segments-gnatsgo": ("pattern", {"layers": gnatsgo, **segments}),
    }
    return {
        name: soilscape.run(kind, out=out / name, **given).metrics for name, (kind, given) in jobs.items()
    }


def summary(found: dict[str, dict]) -> list[Table]:
    cells, supercells = found["cells"], found["supercells"]
    segments = found["segments-soilgrids"], found["segments-gnatsgo"]
    maps = Table("Each map", "SoilGrids", "gNATSGO")
    for title, figures in {
        "Mean": [one["mean"] for one in cells["distributions"].values()],
        "Semivariance of adjacent cells": [one["semivariance"][0] for one in cells["variograms"].values()],
        "Segments": [one["units"] for one in segments],
        "Inhomogeneity, by area": [one["scores"]["weighted_inhomogeneity"] for one in segments],
    }.items():
        maps.add_row(title, *(f"{figure:.3g}" for figure in figures))
    agreement = Table("Agreement with gNATSGO", "SoilGrids", "Baseline")
    for title, job, score in (
        ("Cells: root mean squared difference", cells, "rmse"),
        ("Supercells: V-measure", supercells, "v_measure"),
        ("Supercells: boundary match", supercells, "boundary_match"),
        ("Segments: V-measure", segments[0], "v_measure"),
    ):
        agreement.add_row(title, f"{job['scores'][score]:.3f}", f"{job['baseline'][score]:.3f}")
    return [maps, agreement]


@click.command(help=__doc__)
@click.argument("soilgrids", type=FILE)
@click.argument("gnatsgo", type=FILE)
@click.option("--width", type=click.FloatRange(0, min_open=True), required=True, help="Of the classes.")
@click.option("--count", default=400, show_default=True, help="Supercells.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), required=True, help="A folder.")
def main(soilgrids: Path, gnatsgo: Path, width: float, count: int, out: Path) -> None:
    try:
        found = evaluate(soilgrids, gnatsgo, width, count, out)
    except soilscape.SoilscapeError as error:
        raise click.ClickException(str(error)) from None
    Console().print(*summary(found))
    click.echo(f"Each folder in {out} has a report.html.")


if __name__ == "__main__":
    main()
