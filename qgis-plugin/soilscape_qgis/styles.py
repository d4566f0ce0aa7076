"""How results look: ramps for values, palettes with labels for classes, outlines for units."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsBasicNumericFormat,
    QgsColorRampLegendNodeSettings,
    QgsColorRampShader,
    QgsFillSymbol,
    QgsGradientColorRamp,
    QgsGradientStop,
    QgsMarkerSymbol,
    QgsPalettedRasterRenderer,
    QgsRasterShader,
    QgsSingleBandPseudoColorRenderer,
    QgsSingleSymbolRenderer,
)
from qgis.PyQt.QtGui import QColor

Colours = tuple[str, ...]

# Viridis and magma, by van der Walt and Smith (CC0), and a plain ramp from blue to red.
VALUES: Colours = ("440154", "472d7b", "3b528b", "2c728e", "21918c", "28ae80", "5ec962", "addc30", "fde725")
SPREAD: Colours = ("fcfdbf", "fec287", "fb8761", "e55064", "b5367a", "812581", "4f127b", "1c1044")
DIFFERENCE: Colours = ("27589c", "86b1d6", "f5f3ee", "e8977a", "a82424")
SAMPLED_CELLS = 250_000


@dataclass(frozen=True)
class Band:
    number: int
    name: str
    units: str
    classes: list[Any]


def bands_of(path: Path) -> list[Band]:
    dataset = gdal.Open(str(path))
    bands = [dataset.GetRasterBand(index + 1) for index in range(dataset.RasterCount)]
    return [Band(band.GetBand(), band.GetDescription(), band.GetUnitType(), _classes(band)) for band in bands]


def style_raster(layer: Any, band: Band) -> None:
    provider = layer.dataProvider()
    if band.classes:
        layer.setRenderer(QgsPalettedRasterRenderer(provider, band.number, band.classes))
        return
    low, high = _span(provider, band.number)
    colours = SPREAD if re.search(r"(^|_)(sd|cv|entropy|confusion)$", band.name) else VALUES
    if band.name == "difference":
        colours, low, high = DIFFERENCE, min(low, -high), max(high, -low)
    ramp = QgsColorRampShader(low, high, _gradient(colours))
    ramp.classifyColorRamp(len(colours))
    ramp.setLegendSettings(_legend(band, high - low))
    shader = QgsRasterShader(low, high)
    shader.setRasterShaderFunction(ramp)
    renderer = QgsSingleBandPseudoColorRenderer(provider, band.number, shader)
    renderer.setClassificationMin(low)
    renderer.setClassificationMax(high)
    layer.setRenderer(renderer)


def style_vector(layer: Any) -> None:
    if layer.geometryType() == Qgis.GeometryType.Polygon:
        outline = {"style": "no", "outline_color": "#1a1a1a", "outline_width": "0.3"}
        layer.setRenderer(QgsSingleSymbolRenderer(QgsFillSymbol.createSimple(outline)))
    elif layer.geometryType() == Qgis.GeometryType.Point:
        dot = {"color": "white", "outline_color": "#1a1a1a", "size": "1.6"}
        layer.setRenderer(QgsSingleSymbolRenderer(QgsMarkerSymbol.createSimple(dot)))


def _classes(band: Any) -> list[Any]:
    """A class map has its colours in a table, and its labels in tags such as CLASS_3=Gley."""
    if not (colours := band.GetColorTable()):
        return []
    tags = band.GetMetadata().items()
    labels = {int(key[6:]): label for key, label in tags if re.fullmatch(r"CLASS_\d+", key)}
    return [
        QgsPalettedRasterRenderer.Class(code, QColor(*colours.GetColorEntry(code)), label)
        for code, label in sorted(labels.items())
    ]


def _span(provider: Any, band: int) -> tuple[float, float]:
    """As in the reports, the middle 98 % of the values, so that a few do not wash out the rest."""
    every = provider.bandStatistics(band, sampleSize=SAMPLED_CELLS)
    least, most = every.minimumValue, every.maximumValue
    if not least < most:
        return (least, least + 1) if least == most else (0, 1)
    low, high = provider.cumulativeCut(band, 0.01, 0.99, sampleSize=SAMPLED_CELLS)
    return (low, high) if low < high else (least, most)


def _gradient(colours: Colours) -> Any:
    first, *middle, last = (QColor(f"#{colour}") for colour in colours)
    stops = [QgsGradientStop(step / (len(colours) - 1), colour) for step, colour in enumerate(middle, 1)]
    return QgsGradientColorRamp(first, last, False, stops)


def _legend(band: Band, span: float) -> Any:
    numbers, legend = QgsBasicNumericFormat(), QgsColorRampLegendNodeSettings()
    numbers.setNumberDecimalPlaces(max(0, 2 - math.floor(math.log10(span))))
    legend.setNumericFormat(numbers)
    legend.setSuffix(f" {band.units}" if band.units else "")
    return legend
