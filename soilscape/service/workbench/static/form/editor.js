// The page on which a job is prepared. Its form lives on while other pages are shown.

import * as api from "../api.js";
import { FIRST_PROCESS, demoValues, offered } from "../conventions.js";
import { button, element, fill, prose, toast } from "../dom.js";
import { catalogueOf } from "./algorithms.js";
import { acceptDrops, fileButton } from "./files.js";
import { Form } from "./form.js";
import { Previewer } from "./previewer.js";

export class Editor {
  /** The id of the job that was last queued from the form. */
  submitted;
  #processes;
  #catalogue;
  #previewer;
  #form;
  #next;
  /** What was entered for any process, by the input's name, to carry it over to another. */
  #entered = new Map();
  #picker = element("select", { id: "process", "aria-describedby": "about" });
  #about = element("p", { id: "about", class: "help" });
  #dropZone = element("div", { class: "drop-zone" });
  #holder = element("div");
  #runner = element("button", { class: "primary" }, "Run");
  #node;

  constructor(processes, viewer) {
    this.#processes = processes;
    this.#catalogue = catalogueOf(processes);
    this.#previewer = new Previewer(processes.get("preview"), viewer);
    fill(
      this.#picker,
      offered(processes).map(({ id, title }) => new Option(title, id)),
    );
    this.#picker.addEventListener("change", () => go(this.#picker.value));
    const heading = element("h1", {}, element("label", { for: "process" }, "New job"));
    const choice = element("div", { class: "field" }, heading, this.#picker, this.#about);
    const reset = button("Reset", () => this.open(this.#form.process.id, {}));
    this.#node = element(
      "form",
      { class: "editor", novalidate: true, onsubmit: (event) => this.#run(event) },
      element("div", { class: "page" }, choice, this.#dropZone, this.#holder),
      element("div", { class: "actions" }, this.#runner, reset, this.#previewer.node),
    );
  }

  /** Goes to the form of a process, with these values in place of what was entered. */
  open(id, values, problem) {
    this.#entered.clear();
    this.#build(this.#processes.get(id), values);
    this.resume(problem);
  }

  /** Goes back to the form as it was left. */
  resume(problem) {
    this.#next = problem;
    go(this.#form.process.id);
  }

  show(panel, id, signal) {
    const process = this.#processes.get(id) ?? this.#form?.process ?? this.#processes.get(FIRST_PROCESS);
    if (process !== this.#form?.process) this.#build(process, this.#carriedOver(process));
    document.title = `${process.title} · Soilscape`;
    if (!this.#node.isConnected) fill(panel, this.#node);
    acceptDrops(document.body, (files) => this.#take(files), signal);
    this.#previewer.show(signal);
    if (this.#next) this.#form.showProblem(this.#next, { focus: true });
    this.#next = undefined;
  }

  #build(process, values) {
    this.submitted = undefined;
    this.#form = new Form(process, this.#catalogue);
    this.#previewer.watch(this.#form);
    this.#form.values = values;
    if (![...this.#picker.options].some(({ value }) => value === process.id)) {
      this.#picker.add(new Option(process.title, process.id));
    }
    this.#picker.value = process.id;
    fill(this.#about, prose(process.description.split("\n\n")[0]));
    fill(this.#holder, this.#form.node);
    const demo = demoValues(process, (name) => ({ href: `/datasets/meuse/${name}` }));
    this.#dropZone.hidden = !Object.values(process.inputs).some((input) => "x-media-types" in input);
    fill(
      this.#dropZone,
      element("b", {}, "Drop tables and rasters anywhere"),
      element(
        "div",
        { class: "buttons" },
        fileButton("Choose files", (files) => this.#take(files), { multiple: true }),
        demo && button("Use the demo data", () => (this.#form.values = demo)),
      ),
    );
  }

  /** Inputs of the same name and kind keep their values. */
  #carriedOver({ inputs }) {
    const kindOf = ({ schema, maxOccurs, "x-media-types": types }) =>
      JSON.stringify([
        maxOccurs === 1,
        types,
        schema.type,
        schema.items?.type,
        schema.enum,
        schema.oneOf?.[0],
      ]);
    const values = this.#form?.values;
    for (const [name, input] of Object.entries(this.#form?.process.inputs ?? {})) {
      this.#entered.set(name + kindOf(input), values[name]);
    }
    const carried = Object.entries(inputs).map(([name, input]) => [
      name,
      this.#entered.get(name + kindOf(input)),
    ]);
    return Object.fromEntries(carried);
  }

  #take(files) {
    const sentences = this.#form.shareOut(files);
    if (sentences.length) toast(sentences.join(" "));
  }

  async #run(event) {
    event.preventDefault();
    if (this.#runner.ariaDisabled) return;
    const form = this.#form;
    this.#runner.ariaDisabled = "true";
    form.clearProblems();
    try {
      await form.uploaded();
      // A file that failed to arrive has said so, and the job must not run without it.
      if (form.node.querySelector(".error:not(:empty, .advice)")) return;
      this.submitted = (await api.submit(form.process.id, form.values)).jobID;
      location.hash = `#/jobs/${this.submitted}`;
    } catch (error) {
      form.showProblem(error, { focus: true });
    } finally {
      this.#runner.ariaDisabled = null;
    }
  }
}

function go(process) {
  const hash = `#/run/${encodeURIComponent(process)}`;
  if (location.hash === hash) dispatchEvent(new Event("hashchange"));
  else location.hash = hash;
}
