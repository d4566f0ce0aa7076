// One map, with its choice of theme and its legend.

import { element, fill, toast } from "../dom.js";
import * as ol from "../vendor/maps.js";
import { css } from "./colours.js";
import { PLANE } from "./frame.js";
import { isPlace } from "./scenes.js";

const INK = "#26211c";
const SOIL = "#c47a3a";
const OUTLINE = new ol.Style({ stroke: new ol.Stroke({ color: "#8d8274", width: 1.25 }) });
const MARKER = [
  new ol.Style({ image: new ol.Circle({ radius: 8, stroke: new ol.Stroke({ color: "white", width: 5 }) }) }),
  new ol.Style({ image: new ol.Circle({ radius: 8, stroke: new ol.Stroke({ color: INK, width: 2 }) }) }),
];

export class Pane {
  #cells = new ol.ImageLayer();
  #outlines = new ol.VectorLayer({ style: OUTLINE });
  #points = new ol.VectorLayer();
  #marker = new ol.VectorLayer({ style: MARKER });
  #picker = element("select", { onchange: () => this.#colour() });
  #legend = element("div", { class: "legend card" });
  #scene;
  #frame;

  /** `onPick` is called with a place and the index of the point there, if there is one. */
  constructor(label, onPick) {
    const target = element("div", {
      class: "map",
      tabindex: 0,
      role: "application",
      "aria-label": `${label}. Arrow keys pan, plus and minus zoom, and Enter reads the values in the middle.`,
    });
    this.#picker.ariaLabel = `Layer of the ${label.toLowerCase()}`;
    this.node = element("div", { class: "pane" }, this.#picker, target, this.#legend);
    const layers = [this.#cells, this.#outlines, this.#points, this.#marker];
    const interactions = ol.interactions({ onFocusOnly: false });
    this.map = new ol.OpenLayersMap({ target, layers, interactions, controls: [] });
    const pick = (spot) => onPick(this.#frame.fromView(spot), this.#pointAt(spot));
    this.map.on("click", ({ coordinate }) => pick(coordinate));
    target.addEventListener("keydown", ({ key }) => key === "Enter" && pick(this.#frame.view.getCenter()));
  }

  show(scene, frame) {
    this.#scene = scene;
    this.#frame = frame;
    this.map.setView(frame.view);
    this.#cells.setSource(null);
    fill(
      this.#picker,
      scene.themes.map(({ title }) => new Option(title)),
    );
    this.#picker.hidden = !scene.themes.length;
    const lines = scene.outlines.map((ring) => new ol.LineString(ring.map((place) => frame.toView(place))));
    this.#outlines.setSource(new ol.VectorSource({ features: lines.map((line) => new ol.Feature(line)) }));
    this.showPoints();
  }

  showPoints() {
    const features = (this.#scene.points?.coordinates ?? []).flatMap((place, index) =>
      isPlace(place) ? new ol.Feature({ geometry: new ol.Point(this.#frame.toView(place)), index }) : [],
    );
    this.#points.setSource(new ol.VectorSource({ features }));
  }

  /** By the theme's name; else the first. */
  choose(name) {
    this.#picker.selectedIndex = Math.max(
      0,
      this.#scene.themes.findIndex((theme) => theme.name === name),
    );
    return this.#colour();
  }

  set pointsVisible(isVisible) {
    this.#points.setVisible(isVisible);
  }

  mark(place) {
    const features = place ? [new ol.Feature(new ol.Point(this.#frame.toView(place)))] : [];
    this.#marker.setSource(new ol.VectorSource({ features }));
  }

  async #colour() {
    const chosen = () => this.#scene.themes[this.#picker.selectedIndex];
    const theme = chosen();
    const scale = await theme?.scale?.();
    if (theme !== chosen()) return;
    fill(this.#legend, scale?.legend());
    this.#cells.setSource(theme?.raster ? cellSource(theme, scale, this.#frame) : null);
    this.#points.setStyle(
      theme?.column ? colouredDots(theme.column, scale) : theme?.raster ? dot("white", 2.25) : dot(SOIL, 4.5),
    );
  }

  #pointAt(spot) {
    const options = { hitTolerance: 3, layerFilter: (layer) => layer === this.#points };
    return this.map.getFeaturesAtPixel(this.map.getPixelFromCoordinate(spot), options)[0]?.get("index");
  }
}

function dot(color, radius) {
  const stroke = new ol.Stroke({ color: INK, width: 0.75 });
  return new ol.Style({ image: new ol.Circle({ radius, stroke, fill: new ol.Fill({ color }) }) });
}

function colouredDots({ values }, scale) {
  const styles = new Map();
  const radius = values.length > 2000 ? 3 : 5.5;
  return (feature) => {
    const value = values[feature.get("index")];
    const colour = value === null ? "transparent" : css(scale.colour(value));
    if (!styles.has(colour)) styles.set(colour, dot(colour, radius));
    return styles.get(colour);
  };
}

/** Draws the raster's cells through their own transform, so a rotated grid lies right too. */
function cellSource({ raster, band }, scale, frame) {
  async function loader([west, south, east, north], resolution, pixelRatio) {
    const pixel = resolution / pixelRatio;
    const size = { width: Math.round((east - west) / pixel), height: Math.round((north - south) / pixel) };
    const image = element("canvas", size);
    const extent = [...frame.fromView([west, south]), ...frame.fromView([east, north])];
    const painted = await raster.paint(band.index, scale.colour, extent, 1.5 * resolution).catch(() => {
      toast("A part of the map could not be loaded.");
    });
    if (painted) {
      const [a, b, c, d, e, f] = painted.transform;
      const { stretch } = frame;
      const context = image.getContext("2d");
      // Worked out here, since a canvas holds too few digits for coordinates in the millions.
      const terms = [a * stretch, -b, c * stretch, -d, e * stretch - west, north - f];
      context.setTransform(...terms.map((term) => term / pixel));
      context.imageSmoothingEnabled = false;
      context.drawImage(painted.canvas, 0, 0);
    }
    return image;
  }
  return new ol.ImageSource({ loader, projection: PLANE, interpolate: false });
}
