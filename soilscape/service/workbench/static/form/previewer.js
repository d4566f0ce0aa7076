// Has the service read the form's files whenever they change, for their columns, places and problems.

import * as api from "../api.js";
import { element } from "../dom.js";
import { counted } from "../format.js";
import { sceneOfPreview } from "../map/scenes.js";
import { mediaTypes } from "./files.js";

const FILES = ["points", "covariates", "grid", "area"];
const SETTLING_MILLISECONDS = 200;

export class Previewer {
  /** A few words on what was read. */
  node = element("span", { class: "help", role: "status" });
  #process;
  #viewer;
  #form;
  #asked;
  #found;
  #scene;
  #target;
  #reading = new AbortController();
  /** Not aborted while the form is the page on show. */
  #visit = AbortSignal.abort();

  constructor(process, viewer) {
    this.#process = process;
    this.#viewer = viewer;
  }

  watch(form) {
    this.#form = form;
    this.#asked = undefined;
    form.addEventListener("change", () => form === this.#form && this.#update());
  }

  draw(visit = this.#visit) {
    this.#visit = visit;
    if (visit.aborted) return;
    if (this.#scene) this.#viewer.show(this.#scene, this.#target);
    else this.#viewer.clear();
  }

  async #update() {
    const { values, process } = this.#form;
    const target = [values.target].flat()[0];
    if (target !== this.#target) {
      this.#target = target;
      this.draw();
    }
    const isFile = (input) => mediaTypes(input.schema).length > 0;
    const names = Object.keys(this.#process.inputs).filter(
      (name) => name in values && isFile(process.inputs[name]) === isFile(this.#process.inputs[name]),
    );
    const inputs = Object.fromEntries(names.map((name) => [name, values[name]]));
    if (JSON.stringify(inputs) === this.#asked) return;
    this.#asked = JSON.stringify(inputs);
    this.#reading.abort();
    this.#reading = new AbortController();
    const { signal } = this.#reading;
    const found = FILES.some((name) => name in inputs) ? await this.#read(inputs, signal) : undefined;
    if (!signal.aborted) this.#apply(found);
  }

  async #read(inputs, signal) {
    this.node.textContent = "Reading the files…";
    try {
      await this.#form.uploaded();
      await api.sleep(SETTLING_MILLISECONDS, signal);
      return await api.preview(inputs, signal);
    } catch (error) {
      if (!signal.aborted && !(error instanceof api.Problem)) throw error;
      return { problems: [error] };
    }
  }

  #apply(found) {
    const form = this.#form;
    form.clearProblems(this.#found?.problems.map(({ input }) => input ?? "") ?? []);
    this.#found = found;
    for (const problem of found?.problems ?? []) {
      // A setting may be missing merely because the form is not finished.
      const isAdvice = !FILES.includes(problem.input) && problem.input !== "legends";
      form.showProblem(problem instanceof Error ? problem : new api.Problem(problem), { isAdvice });
    }
    form.offer(found?.points?.columns.map(({ name }) => name) ?? [], found?.layers ?? []);
    const counts = [
      found?.points && counted(found.points.count, "row"),
      found?.layers?.length && counted(found.layers.length, "layer"),
    ];
    this.node.textContent = counts.filter(Boolean).join(", ");
    this.#scene = found?.crs && sceneOfPreview(found);
    this.draw();
  }
}
