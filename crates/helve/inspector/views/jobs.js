// Jobs: calls that outlived their request.

import { request } from "../api.js";
import { browser } from "../browser.js";
import { h, refill } from "../dom.js";
import { clock } from "../format.js";
import { compact } from "../json.js";
import { outcomeView } from "../outcome.js";
import { ask } from "../questions.js";
import { pause } from "../state.js";
import { badge, button, code, empty, failure, loading, section } from "../widgets.js";

/** @typedef {import("../api.js").Job} Job */
/** @typedef {Job & {output?: string, questions?: (import("../api.js").Question & {key: string})[], outcome?: import("../api.js").Outcome}} JobDetail */

const POLL_MS = 1000;

/**
 * Shows what is at `path` whenever it differs, until `signal` is aborted.
 * @param {string} path
 * @param {(answer: any) => void} show
 * @param {(error: unknown) => void} fail
 * @param {AbortSignal} signal
 */
async function poll(path, show, fail, signal) {
  for (let last = ""; !signal.aborted; await pause(POLL_MS)) {
    const answer = await request(path).catch((error) => error);
    const text = answer instanceof Error ? answer.message : compact(answer);
    if (text !== last && !signal.aborted) (answer instanceof Error ? fail : show)(answer);
    last = text;
  }
}

/** @param {Job} job */
const stateOf = ({ state }) => badge(state, state.replace("_", " "));

/** @param {Job} job */
const factsOf = ({ created, owner }) => [clock(created), owner].filter(Boolean).join(" · ");

/**
 * @param {string} id
 * @param {AbortSignal} signal
 */
function jobPage(id, signal) {
  const path = `jobs/${encodeURIComponent(id)}`;
  const node = h("article", { class: "stack" }, loading());
  const cancel = button("Cancel job", () => request(`${path}/cancel`, {}), { class: "danger" });
  /** @param {JobDetail} job */
  function show(job) {
    const questions = (job.questions ?? []).map((question) => {
      const answer = () =>
        ask(job.tool, question, (it) => request(`${path}/answer`, { ...it, key: question.key }));
      return h(
        "div",
        { class: "notice warn row spread" },
        question.message,
        button("Answer", answer),
      );
    });
    refill(
      node,
      h(
        "div",
        { class: "row spread" },
        h("div", { class: "row" }, h("h1", {}, job.tool), stateOf(job)),
        !job.outcome && cancel,
      ),
      h("p", { class: "muted" }, `${factsOf(job)} · `, h("code", {}, id)),
      job.message && h("p", {}, job.message),
      questions,
      job.output && section("Output", code("output", job.output)),
      job.outcome && h("div", { class: "card" }, outcomeView(job.outcome)),
    );
  }
  poll(path, show, (error) => refill(node, failure(error)), signal);
  return node;
}

/**
 * @param {AbortSignal} signal
 * @returns {import("../route.js").View}
 */
export function jobsView(signal) {
  let hasJobs = false;
  const blank = () =>
    hasJobs
      ? empty("Choose a job", "Read its output, answer its questions or cancel it.")
      : empty("No jobs", "A slow call of a background tool goes on as a job, and appears here.");
  const view = browser({ noun: "job", open: jobPage, blank }, signal);
  /** @param {{jobs: Job[]}} answer */
  function show({ jobs }) {
    hasJobs = jobs.length > 0;
    const newest = jobs.toSorted((a, b) => b.created - a.created);
    const items = newest.map((job) => ({
      key: job.id,
      name: job.tool,
      summary: factsOf(job),
      mark: stateOf(job),
    }));
    view.setGroups([{ name: "Jobs", items }]);
  }
  poll(
    "jobs",
    show,
    (error) => view.setGroups([{ name: "Jobs", note: failure(error), items: [] }]),
    signal,
  );
  return view;
}
