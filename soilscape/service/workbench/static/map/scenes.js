// What a map shows: `{crs, extent, themes, rasters, points, outlines}`, all in one CRS.
//
// A theme is what gives the colours: a raster's band, or a column of the points. Its `scale()` resolves to them.

import { sentenceCase } from "../format.js";
import { boundingExtent } from "../vendor/maps.js";
import { classScale, idScale, labelScale, valueScale } from "./colours.js";
import { Raster } from "./raster.js";

const SPREAD = /(^|_)(sd|cv|entropy|confusion)$/;

/** From the answer of the `preview` process; nothing if it holds no place. */
export function sceneOfPreview({ crs, points, outlines }) {
  const places = [...(points?.coordinates ?? []).filter(isPlace), ...outlines.flat()];
  if (!places.length) return undefined;
  const themes = (points?.coordinates ? points.columns : []).map((column) => ({
    name: column.name,
    title: column.name,
    column,
    scale: async () => (column.type === "number" ? valueScale(column.values) : labelScale(column.values)),
  }));
  const plain = themes.length ? [{ title: "Places only" }] : [];
  return {
    crs,
    extent: boundingExtent(places),
    themes: [...plain, ...themes],
    rasters: [],
    points,
    outlines,
  };
}

/** From the outputs of a job that are rasters, as pairs of an id and a link. */
export async function sceneOfRasters(outputs) {
  const rasters = await Promise.all(
    outputs.map(async ([id, { href }]) => ({ id, raster: await Raster.open(href) })),
  );
  const themes = rasters.flatMap(({ id, raster }) =>
    raster.bands.map((band) => {
      let scale;
      return {
        name: id,
        title: `${sentenceCase(id)}: ${band.name}`,
        raster,
        band,
        scale: async () => (scale ??= await scaleOf(id, raster, band)),
      };
    }),
  );
  const { crs, extent } = rasters[0].raster;
  return { crs, extent, themes, rasters, outlines: [] };
}

export function isPlace(coordinates) {
  return coordinates.every(Number.isFinite);
}

async function scaleOf(id, raster, band) {
  if (band.classes) return classScale(band.classes);
  if (band.isIds) return idScale();
  const ramp = id === "difference" ? "difference" : SPREAD.test(band.name) ? "spread" : "values";
  return valueScale(await raster.someValues(band.index), ramp, band.units);
}
