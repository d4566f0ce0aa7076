"""What the benchmarks need of R."""

import os
import shutil
import subprocess

import click


def require_r(*packages):
    """Stop before any work if R cannot run the peer."""
    remedy = f"On Debian: apt install {' '.join(f'r-cran-{name}' for name in packages)} libopenblas0"
    if not shutil.which("Rscript"):
        raise click.ClickException(f"This benchmark needs R, and Rscript is not on the PATH. {remedy}")
    installed = subprocess.check_output(["Rscript", "-e", "cat(.packages(TRUE))"], text=True).split()
    if missing := [name for name in packages if name not in installed]:
        raise click.ClickException(f"This benchmark needs R's {' and '.join(missing)}. {remedy}")


def on_threads(count):
    """The environment of a program whose numerical libraries may use so many threads."""
    return os.environ | dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), str(count))
