// The page of one job: its progress, then its result or why there is none.

import * as api from "../api.js";
import { button, element, facts, fill, fold, prose, toast } from "../dom.js";
import { moment } from "../format.js";
import { badge, subjectOf, timeTaken } from "./list.js";
import { drawResult, resultSections } from "./result.js";

export async function showJob(id, { panel, viewer, editor, processes, signal }) {
  let job = await api.get(api.jobPath(id), { signal });
  const process = processes.get(job.processID);
  const request = job.status === "dismissed" ? {} : await api.get(`${api.jobPath(id)}/request`, { signal });
  const inputs = api.inputsOf(request);
  const title = process?.title ?? job.processID;
  const isFromForm = editor.submitted === id;
  const show = (body, actions) => {
    const page = element("div", { class: "page" }, heading(title, job, inputs), body);
    fill(panel, page, actions && element("div", { class: "actions" }, actions));
  };
  document.title = `${title} · Soilscape`;
  // The samples stay on the map while their job runs.
  if (!isFromForm) viewer.clear();

  if (api.isUnfinished(job)) {
    const meter = progressMeter();
    show(
      meter.node,
      button("Cancel", () => api.dismiss(id)),
    );
    job = await api.follow(job, signal, meter.update);
  }

  const problem = job.exception && new api.Problem(job.exception);
  editor.submitted = undefined;
  if (isFromForm && job.status !== "successful") {
    if (!problem) toast("The job was cancelled.");
    return editor.resume(problem);
  }
  if (job.status === "dismissed") return show(element("p", {}, "This job was cancelled or deleted."));

  const actions = [
    process && button("Edit and run again", () => editor.open(process.id, inputs, problem)),
    button("Delete", () => remove(id), { class: "danger" }),
  ];
  if (problem)
    return show(
      [element("p", { class: "error", role: "alert" }, prose(job.exception.detail)), log(id)],
      actions,
    );
  if (request.response === "raw") {
    const link = element(
      "a",
      { href: api.address(`${api.jobPath(id)}/results?f=html`) },
      "the API's own page",
    );
    return show(element("p", {}, "This job asked for raw outputs. They are on ", link, "."), actions);
  }
  const results = await api.get(`${api.jobPath(id)}/results`, { signal });
  const metrics = results.metrics?.href
    ? await api.get(results.metrics.href, { signal })
    : results.metrics?.value;
  show([resultSections({ job, inputs, results, metrics, processes, editor }), log(id)], actions);
  drawResult(results, viewer, signal);
}

function heading(title, job, inputs) {
  const when = [moment(job.created), timeTaken(job)].filter(Boolean).join(" · ");
  return element(
    "div",
    { class: "heading" },
    element("h1", {}, title),
    element("p", {}, subjectOf(inputs)),
    element("p", { class: "help" }, !api.isUnfinished(job) && badge(job), when),
  );
}

function progressMeter() {
  const bar = element("progress", { max: 100, "aria-label": "Progress" });
  const [step, share] = [element("span", { role: "status" }), element("b")];
  return {
    node: element("div", { class: "meter" }, bar, element("p", {}, step, share)),
    update({ status, progress, message }) {
      if (status === "running") bar.value = progress;
      if (step.textContent !== message) step.textContent = message;
      share.textContent = `${progress} %`;
    },
  };
}

function log(id) {
  const content = () => {
    const holder = element("div", { class: "log" });
    api.get(`${api.jobPath(id)}/log`).then(({ entries }) => {
      fill(holder, facts(entries.map(({ time, message }) => [new Date(time).toLocaleTimeString(), message])));
    });
    return holder;
  };
  return fold("Log", content, { class: "section" });
}

async function remove(id) {
  if (!confirm("Delete this job and its results?")) return;
  await api.dismiss(id);
  location.hash = "#/jobs";
}
