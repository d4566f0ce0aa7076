// The three pages: #/run/PROCESS, #/jobs and #/jobs/ID.

import * as api from "./api.js";
import { button, element, fill, prose, toast } from "./dom.js";
import { Editor } from "./form/editor.js";
import { showJob } from "./jobs/job.js";
import { showJobs } from "./jobs/list.js";
import { Viewer } from "./map/viewer.js";
import { explain, offerToken } from "./token.js";

const panel = document.querySelector("#panel");
const viewer = new Viewer(document.querySelector("#stage"));
let processes, editor;
let visit = new AbortController();

async function route() {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const [, page, id] = location.hash.split("/");
  frame(page === "jobs" ? "jobs" : "run", page === "jobs" && !id);
  try {
    processes ??= await api.processes();
    editor ??= new Editor(processes, viewer);
    signal.throwIfAborted();
    const parts = { panel, viewer, editor, processes, signal };
    if (page !== "jobs") editor.show(panel, id && decodeURIComponent(id), signal);
    else if (id) await showJob(id, parts);
    else await showJobs(parts);
  } catch (error) {
    if (!signal.aborted) showFailure(error);
  }
}

function frame(page, isWide) {
  document.body.classList.toggle("wide", isWide);
  for (const link of document.querySelectorAll("nav [data-page]")) {
    link.ariaCurrent = link.dataset.page === page ? "page" : null;
  }
}

function showFailure(error) {
  viewer.clear();
  const message = element("p", { class: "error", role: "alert" }, prose(explain(error)));
  fill(panel, element("div", { class: "page" }, message, element("div", {}, button("Try again", route))));
}

offerToken(route);

addEventListener("hashchange", () => {
  // The control that was used has gone, so a keyboard starts again at the top of the new page.
  if (!panel.querySelector("#process:focus")) panel.focus({ preventScroll: true });
  panel.scrollTo(0, 0);
  scrollTo(0, 0);
  route();
});

addEventListener("unhandledrejection", (event) => {
  const { reason } = event;
  if (reason?.name === "AbortError" || reason instanceof api.Problem) event.preventDefault();
  if (reason?.name !== "AbortError") toast(explain(reason));
});

route();
