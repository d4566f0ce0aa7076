// The map area: one or two panes that move together, their tools, and the values at a click.

import { element, facts, fill, signButton } from "../dom.js";
import { number } from "../format.js";
import { Frame } from "./frame.js";
import { Pane } from "./pane.js";

const ROOM_FOR_TWO = 760;
const ROOM_FOR_TOOLS = [50, 12, 76, 12];
const SCALE_BAR_PIXELS = 110;

export class Viewer {
  #stage;
  #scene;
  #frame;
  #picked;
  #panes = ["Map", "Second map"].map((label) => new Pane(label, (place, point) => this.#read(place, point)));
  #readout = element("div", { class: "readout card", role: "status" });
  #crs = element("span", { class: "crs" });
  #scaleBar = element("span", { class: "scale-bar" });
  #withPoints = toggle("Samples", () => this.#arrange());
  #withTwo = toggle("Side by side", () => {
    this.#arrange();
    this.#fit();
  });

  constructor(stage) {
    this.#stage = stage;
    this.#withPoints.input.checked = true;
    const zoom = (steps) =>
      this.#frame.view.animate({ zoom: this.#frame.view.getZoom() + steps, duration: 150 });
    const tools = element(
      "div",
      { class: "zoom" },
      signButton("+", "Zoom in", () => zoom(1)),
      signButton("−", "Zoom out", () => zoom(-1)),
      signButton("□", "Show the whole map", () => this.#fit()),
    );
    const panes = element(
      "div",
      { class: "panes" },
      this.#panes.map(({ node }) => node),
      tools,
      this.#readout,
    );
    const toggles = [this.#withPoints.node, this.#withTwo.node];
    stage.append(
      element("div", { class: "viewer" }, panes, element("footer", {}, toggles, this.#crs, this.#scaleBar)),
    );
  }

  clear() {
    this.#scene = undefined;
    this.#stage.classList.remove("mapped");
    this.#stage.querySelector("iframe")?.remove();
  }

  /** For a result that has no map. The frame runs no script. */
  showReport(href) {
    this.clear();
    this.#stage.append(element("iframe", { src: href, title: "Report", sandbox: "" }));
  }

  /** `theme` names what to colour by. */
  show(scene, theme) {
    if (scene !== this.#scene) this.#load(scene);
    this.#panes[0].choose(theme);
  }

  /** Adds the points of a preview to a scene that may be on show already. */
  addPoints(scene, { points, crs }) {
    Object.assign(scene, { points, crs });
    if (scene !== this.#scene) return;
    for (const pane of this.#panes) pane.showPoints();
    this.#arrange();
  }

  #load(scene) {
    this.clear();
    this.#scene = scene;
    this.#frame = new Frame(scene);
    this.#frame.view.on("change:resolution", () => this.#measure());
    this.#stage.classList.add("mapped");
    for (const pane of this.#panes) pane.show(scene, this.#frame);
    const second = scene.rasters[1]?.id;
    this.#panes[1].choose(second);
    this.#withTwo.input.checked = Boolean(second) && this.#stage.clientWidth >= ROOM_FOR_TWO;
    this.#read(undefined);
    this.#arrange();
    this.#fit();
  }

  #arrange() {
    const { rasters, points, themes, crs } = this.#scene;
    const canHidePoints = Boolean(rasters.length && points);
    this.#withPoints.node.hidden = !canHidePoints;
    this.#withTwo.node.hidden = themes.length < 2;
    this.#panes[1].node.hidden = !this.#withTwo.input.checked;
    this.#crs.textContent = crs.name ?? "No CRS";
    for (const pane of this.#panes) {
      pane.pointsVisible = !canHidePoints || this.#withPoints.input.checked;
      pane.map.updateSize();
    }
  }

  #fit() {
    const size = this.#panes[0].map.getSize();
    this.#frame.view.fit(this.#frame.extent, { size, padding: size[1] > 300 ? ROOM_FOR_TOOLS : undefined });
  }

  /** A bar of 1, 2 or 5 times a power of ten; without a CRS, in the coordinates' own units. */
  #measure() {
    const { view, crs } = this.#frame;
    const perPixel = view.getResolution() * (crs.metres_per_unit ?? 1);
    const power = 10 ** Math.floor(Math.log10(perPixel * SCALE_BAR_PIXELS));
    const length = power * [5, 2, 1].find((step) => step * power <= perPixel * SCALE_BAR_PIXELS);
    const metric = length >= 1000 ? `${number(length / 1000)} km` : `${number(length)} m`;
    this.#scaleBar.textContent = crs.metres_per_unit ? metric : `${number(length)} units`;
    this.#scaleBar.style.width = `${length / perPixel}px`;
  }

  async #read(place, point) {
    this.#picked = place;
    for (const pane of this.#panes) pane.mark(place);
    if (!place) return fill(this.#readout);
    const { rasters, points, crs } = this.#scene;
    const cells = await Promise.all(rasters.map(({ raster }) => cellFacts(raster, place)));
    if (place !== this.#picked) return;
    const where = place.map((coordinate) => coordinate.toFixed(crs.geographic ? 5 : 1)).join(", ");
    const sample = point !== undefined && [element("h3", {}, "Point"), facts(pointFacts(points, point))];
    const close = signButton("×", "Close the values", () => this.#read(undefined));
    const found = cells.filter((pairs) => pairs.length).map(facts);
    const nothing = !found.length && !sample && element("p", { class: "help" }, "No value here.");
    fill(
      this.#readout,
      element("div", { class: "row" }, element("b", {}, where), close),
      found,
      sample,
      nothing,
    );
  }
}

function toggle(label, onchange) {
  const input = element("input", { type: "checkbox", onchange });
  return { input, node: element("label", {}, input, label) };
}

async function cellFacts(raster, place) {
  const values = await raster.valuesAt(place);
  const text = ({ classes, units }, value) =>
    classes?.get(value)?.label ?? `${number(value)} ${units}`.trim();
  const filled = raster.bands.filter(({ index }) => !Number.isNaN(values[index]));
  return filled.map((band) => [band.name, text(band, values[band.index])]);
}

function pointFacts({ columns }, index) {
  const text = (value) => (typeof value === "string" ? value : number(value, 6));
  return columns.map(({ name, values }) => [name, text(values[index])]);
}
