"""Zips the plugin for QGIS's "Install from ZIP": `python qgis-plugin/package.py dist/soilscape-qgis.zip`."""

import sys
import zipfile
from pathlib import Path

PLUGIN = Path(__file__).resolve().parent / "soilscape_qgis"
LICENSE = PLUGIN.parent.parent / "LICENSE"


def package(target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in [*sorted(PLUGIN.glob("*.py")), PLUGIN / "metadata.txt", PLUGIN / "icon.svg", LICENSE]:
            archive.write(file, f"{PLUGIN.name}/{file.name}")


if __name__ == "__main__":
    package(Path(sys.argv[1]))
