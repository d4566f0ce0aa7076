"""Supercells and segments at the sizes of the soil-landscape paper, beside scikit-image's SLIC.

Run `python -m benchmarks.patterns`. Each case runs on one thread in a process of its own. "Method" is the
division alone, with its layers in memory; "whole job" also reads GeoTIFFs, scores the units and square
tiles, and writes every output. The peak memory is that of the whole job.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
import numpy as np
import rasterio
from affine import Affine
from rich.console import Console
from rich.table import Table
from scipy import ndimage
from threadpoolctl import threadpool_limits

import soilscape

PROFILE_SHAPE, LAYERS, FACTORS = (1600, 1600), 54, 8
CLASS_SHAPE, CLASSES = (3270, 3610), 19
COUNT = 270
PEER = "scikit-image slic"
CASES = {
    "Supercells, Euclidean": ("profile", {"name": "supercells", "count": COUNT}, 0.5),
    "Supercells, Jensen-Shannon": (
        "profile",
        {"name": "supercells", "count": COUNT, "distance": "jensen-shannon"},
        2,
    ),
    "Segments": ("classes", {"name": "segments", "size": 10}, 2),
    "Segments, one pattern all over": ("noise", {"name": "segments", "size": 10, "lower_threshold": 0.3}, 2),
}
"""The input, the method, and the most time that it may take as a multiple of the peer's."""


def field(shape, rng):
    """Unit variance, with structure at every scale from single cells to hundreds."""
    total = np.zeros(shape, np.float32)
    for step in (1, 4, 16, 64, 256):
        coarse = rng.normal(size=[side // step + 2 for side in shape]).astype(np.float32)
        total += step**0.5 * ndimage.zoom(coarse, step, order=1)[: shape[0], : shape[1]]
    return (total - total.mean()) / total.std()


def write(path, plane):
    path.parent.mkdir(parents=True, exist_ok=True)
    place = "EPSG:28992", Affine(25, 0, 140_000, 0, -25, 470_000)
    with rasterio.open(path, "w", "GTiff", *plane.shape[::-1], 1, *place, plane.dtype, tiled=True) as dataset:
        dataset.write(plane, 1)


def make_inputs(folder, scale):
    """Properties that follow a few soil-forming factors; a sliced property; and classes with no structure."""
    rng = np.random.default_rng(1)
    profile, classes = ([round(side * scale) for side in shape] for shape in (PROFILE_SHAPE, CLASS_SHAPE))
    factors = np.array([field(profile, rng) for _ in range(FACTORS)])
    for layer in range(LAYERS):
        plane = np.tensordot(rng.normal(size=FACTORS).astype(np.float32), factors, 1)
        plane += 0.2 * rng.standard_normal(profile, np.float32)
        write(folder / "profile" / f"layer{layer:02}.tif", plane / plane.std() + 10)
    sliced = np.digitize(field(classes, rng), np.linspace(-2.5, 2.5, CLASSES - 1))
    write(folder / "classes" / "classes.tif", sliced.astype(np.uint8))
    write(folder / "noise" / "classes.tif", rng.integers(CLASSES, size=classes, dtype=np.uint8))


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e6 / 1024
    )


def run_peer(folder):
    from skimage.segmentation import slic

    image = np.dstack([rasterio.open(path).read(1) for path in sorted((folder / "profile").iterdir())])
    start = time.process_time()
    labels = slic(image, COUNT, compactness=0.3, max_num_iter=10, convert2lab=False)
    return labels.max(), time.process_time() - start, None, peak_megabytes()


def run_ours(folder, case):
    source, choice, _ = CASES[case]
    registry = soilscape.Registry.discover()
    method = type(registry.algorithm("pattern method", choice))
    divide, seconds = method.divide, []

    def timed(*arguments):
        start = time.process_time()
        units = divide(*arguments)
        seconds.append(time.process_time() - start)
        return units

    method.divide = timed
    for size in ("warm-up", "full"):
        start = time.process_time()
        with threadpool_limits(1), tempfile.TemporaryDirectory() as out:
            layers = sorted((folder / size / source).iterdir())
            result = soilscape.run(
                "pattern", layers=layers, method=choice, out=out, threads=1, registry=registry
            )
            units = result.metrics["units"]
    return units, seconds[-1], time.process_time() - start, peak_megabytes()


def alone(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


@click.command()
@click.option("--scale", default=1.0, help="Shrinks the sides of the maps, for a quick look.")
def main(scale):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        alone(make_inputs, folder / "warm-up", 0.05)
        alone(make_inputs, folder / "full", scale)
        results = {PEER: alone(run_peer, folder / "full")}
        results |= {case: alone(run_ours, folder, case) for case in CASES}
    table = Table(
        "Case", "Units", "Method (CPU s)", "Of the peer's", "Target", "Whole job (CPU s)", "Peak (MB)"
    )
    for case, (units, method, whole, peak) in results.items():
        target = f"{CASES[case][2]:g}" if case in CASES else ""
        share, job = f"{method / results[PEER][1]:.2f}", f"{whole:.1f}" if whole else ""
        table.add_row(case, f"{units:,}", f"{method:.1f}", share, target, job, f"{peak:,.0f}")
    Console(width=120).print(table)


if __name__ == "__main__":
    main()
