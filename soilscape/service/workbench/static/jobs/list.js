// The page of past and present jobs.

import * as api from "../api.js";
import { button, element, fill } from "../dom.js";
import { duration, fileName, moment } from "../format.js";

const FIRST_PAGE = "jobs?status=accepted,running,successful,failed&limit=25";
const REFRESH_MILLISECONDS = 2000;
const STATES = {
  accepted: "Waiting",
  running: "Running",
  successful: "Done",
  failed: "Failed",
  dismissed: "Removed",
};

export function badge({ status, progress }) {
  return element(
    "span",
    { class: `badge ${status}` },
    STATES[status],
    status === "running" && ` ${progress} %`,
  );
}

export function timeTaken({ started, finished }) {
  return started && finished ? duration(started, finished) : "";
}

/** What tells a job from others of its process: its target, method and first file. */
export function subjectOf(inputs) {
  const method = inputs.method?.name ?? inputs.method;
  const file = Object.values(inputs)
    .flat()
    .find((value) => value?.href);
  const parts = [[inputs.target].flat().join(", "), method, file && fileName(file)];
  return parts.filter((part) => part && typeof part === "string").join(" · ");
}

export async function showJobs({ panel, processes, signal }) {
  const rows = new Map();
  const body = element("tbody");
  let next = FIRST_PAGE;
  const more = button("Show older jobs", addPage);

  async function addPage() {
    const page = await api.get(next, { signal });
    for (const job of page.jobs.filter(
      ({ jobID, processID }) => processID !== "preview" && !rows.has(jobID),
    )) {
      rows.set(job.jobID, rowOf(job, processes, signal));
      body.append(rows.get(job.jobID).node);
    }
    next = api.nextLink(page);
    more.hidden = !next;
  }

  await addPage();
  document.title = "Jobs · Soilscape";
  const head = ["Job", "Status", "Queued", "Took"].map((name) => element("th", { scope: "col" }, name));
  const table = element("table", { class: "jobs" }, element("thead", {}, element("tr", {}, head)), body);
  const none = element("p", {}, "No jobs yet. ", element("a", { href: "#/run" }, "Make a first map"), ".");
  const content = rows.size || next ? table : none;
  fill(
    panel,
    element("div", { class: "page" }, element("h1", {}, "Jobs"), content, element("div", {}, more)),
  );
  for (;;) {
    await api.sleep(REFRESH_MILLISECONDS, signal);
    await Promise.allSettled([...rows.values()].map((row) => row.refresh()));
  }
}

function rowOf(job, processes, signal) {
  const [subject, state, took] = [element("small"), element("td"), element("td")];
  const link = element(
    "a",
    { href: `#/jobs/${job.jobID}` },
    processes.get(job.processID)?.title ?? job.processID,
  );
  const update = () => {
    fill(state, badge(job));
    fill(took, timeTaken(job));
  };
  // A request may hold whole files. Such a one is cut short, fails to parse and gives no subject.
  api.get(`${api.jobPath(job.jobID)}/request`, { headers: { Range: "bytes=0-32767" }, signal }).then(
    (request) => fill(subject, subjectOf(api.inputsOf(request))),
    () => {},
  );
  update();
  return {
    node: element(
      "tr",
      {},
      element("td", {}, link, subject),
      state,
      element("td", {}, moment(job.created)),
      took,
    ),
    async refresh() {
      if (!api.isUnfinished(job)) return;
      job = await api.get(api.jobPath(job.jobID), { signal });
      update();
    },
  };
}
