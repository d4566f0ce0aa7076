"""Layers as files that the server reads: GeoTIFF, GeoPackage or CSV."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsCoordinateTransformContext,
    QgsProcessingException,
    QgsRasterBlockFeedback,
    QgsRasterFileWriter,
    QgsRasterNuller,
    QgsRasterPipe,
    QgsVectorFileWriter,
)
from qgis.PyQt.QtCore import Qt

TIFF_OPTIONS = ["TILED=YES", "COMPRESS=DEFLATE", "ZLEVEL=1", "BIGTIFF=IF_SAFER"]


@dataclass
class Export:
    name: str

    def write(self, folder: Path, feedback: Any) -> Path:
        """The file to upload: in the empty `folder`, or the layer's own."""
        raise NotImplementedError

    def file_name(self, path: Path) -> str:
        """The server calls a layer by its file's stem, so that is the name in the Layers panel."""
        return re.sub(r"[/\\]", "_", self.name).removesuffix(path.suffix) + path.suffix

    def failure(self, reason: str) -> Exception:
        return QgsProcessingException(f"The layer '{self.name}' could not be exported: {reason}")


@dataclass
class Plain(Export):
    path: Path

    def write(self, folder: Path, feedback: Any) -> Path:
        return self.path


@dataclass
class Features(Export):
    fields: Any
    geometry: Any
    crs: Any
    features: Callable[[], Iterable[Any]]

    def write(self, folder: Path, feedback: Any) -> Path:
        options = QgsVectorFileWriter.SaveVectorOptions()
        options.fileEncoding = "UTF-8"
        if self.geometry == Qgis.WkbType.NoGeometry:
            path, options.driverName = folder / "layer.csv", "CSV"
        else:
            path, options.driverName = folder / "layer.gpkg", "GPKG"
            # Names of our own, so that a column called fid or geom stays an ordinary one.
            options.layerOptions = ["FID=soilscape_fid", "GEOMETRY_NAME=soilscape_geom", "SPATIAL_INDEX=NO"]
        writer = QgsVectorFileWriter.create(
            str(path), self.fields, self.geometry, self.crs, QgsCoordinateTransformContext(), options
        )
        try:
            if writer.hasError():
                raise self.failure(writer.errorMessage())
            for feature in self.features():
                if feedback.isCanceled():
                    break
                if not writer.addFeature(feature):
                    raise self.failure(writer.errorMessage())
        finally:
            # Only this closes the file.
            del writer
        return path


@dataclass
class GdalRaster(Export):
    """GDAL's copy keeps band names, units, scales, colour tables and class labels."""

    source: str
    assigned_crs: str | None
    """Where the one set in QGIS is not the file's."""

    def write(self, folder: Path, feedback: Any) -> Path:
        dataset = gdal.Open(self.source)
        is_tiff = dataset.GetDriver().ShortName == "GTiff"
        stands_alone = dataset.GetFileList() == [self.source] and Path(self.source).is_file()
        if is_tiff and stands_alone and not self.assigned_crs:
            return Path(self.source)
        path = folder / "layer.tif"
        copy = gdal.Translate(
            str(path),
            dataset,
            outputSRS=self.assigned_crs,
            creationOptions=TIFF_OPTIONS,
            callback=lambda *_: not feedback.isCanceled(),
        )
        if copy is None:
            raise self.failure(gdal.GetLastErrorMsg())
        if not is_tiff and copy.RasterCount == 1:
            # Other formats give every band a name such as Layer_1, which the server would prefer.
            copy.GetRasterBand(1).SetDescription(self.name)
        return path


@dataclass
class ProvidedRaster(Export):
    """The cells as QGIS sees them."""

    pipe: Any
    grid: tuple[int, int, Any, Any]
    """Columns, rows, extent and CRS."""

    @classmethod
    def of(cls, layer: Any) -> ProvidedRaster:
        provider, nuller, pipe = layer.dataProvider(), QgsRasterNuller(), QgsRasterPipe()
        for band in range(1, provider.bandCount() + 1):
            nuller.setNoData(band, provider.userNoDataValues(band))
        pipe.set(provider.clone())
        pipe.insert(1, nuller)
        return cls(layer.name(), pipe, (provider.xSize(), provider.ySize(), provider.extent(), layer.crs()))

    def write(self, folder: Path, feedback: Any) -> Path:
        path = folder / "layer.tif"
        writer, watcher = QgsRasterFileWriter(str(path)), QgsRasterBlockFeedback()
        writer.setCreateOptions(TIFF_OPTIONS)
        feedback.canceled.connect(watcher.cancel, Qt.ConnectionType.DirectConnection)
        result = writer.writeRaster(self.pipe, *self.grid, QgsCoordinateTransformContext(), watcher)
        if result != Qgis.RasterFileWriterResult.Success:
            raise self.failure(" ".join(watcher.errors()) or "QGIS could not read or write its cells.")
        return path


def raster_export(layer: Any) -> Export:
    provider = layer.dataProvider()
    if not provider.xSize():
        raise ValueError(f"'{layer.name()}' has no cells of its own. Export the part you need as a GeoTIFF.")
    masks_more = any(provider.userNoDataValues(band + 1) for band in range(layer.bandCount()))
    # After a bar come options that only QGIS understands.
    if layer.providerType() != "gdal" or masks_more or "|" in layer.source():
        return ProvidedRaster.of(layer)
    assigned = layer.crs().toWkt(Qgis.CrsWktVariant.Preferred) if layer.crs() != provider.crs() else None
    return GdalRaster(layer.name(), layer.source(), assigned)
