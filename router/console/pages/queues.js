// The queue tree: what each queue uses, against its guarantee and its maximum.

import { go, here, param, params, withQuery } from "../address.js";
import { follow, route } from "../api.js";
import { h } from "../dom.js";
import { count, memory, share } from "../format.js";
import { badge } from "../parts/badge.js";
import { noMatch, searchBox, subclusterMenu, tabs } from "../parts/filters.js";
import { icon } from "../parts/icon.js";
import { NONE, table } from "../parts/layout.js";
import { empty, loaded } from "../parts/notice.js";

/** @import { Queue } from "../shapes.js" */
/** @typedef {ReturnType<typeof blank>} Totals */
/** @typedef {(amount: number) => string} Format */

const MOST_ROWS = 500;

/** @param {Queue} queue */
function blank({ path, state }) {
  const amounts = { used: 0, guaranteed: 0, maximum: 0, pending: 0, running: 0, waiting: 0 };
  return { path, state, leaf: true, ...amounts };
}

/**
 * Queues of one path count as one. Each comes before its children.
 * @param {Queue[]} reports
 * @param {"memory_mb" | "vcores"} field
 */
export function mergeQueues(reports, field) {
  /** @type {Map<string, Totals>} */
  const merged = new Map();
  for (const report of reports) {
    const queue = merged.get(report.path) ?? blank(report);
    merged.set(report.path, queue);
    queue.leaf &&= report.leaf;
    if (report.state === "RUNNING") queue.state = report.state;
    queue.used += report.used[field];
    queue.guaranteed += report.guaranteed[field];
    queue.maximum += report.maximum[field];
    queue.pending += report.pending[field];
    queue.running += report.running_apps;
    queue.waiting += report.pending_apps;
  }
  // With the least character as separator, `a.b` sorts before `a-b`.
  const order = (/** @type {Totals} */ queue) => queue.path.replaceAll(".", "\0");
  return [...merged.values()].sort((a, b) => (order(a) < order(b) ? -1 : 1));
}

/**
 * @param {Totals} queue
 * @param {number} scale What the whole width stands for.
 * @param {Format} format
 */
export function queueBar({ used, guaranteed, maximum }, scale, format) {
  const width = (/** @type {number} */ amount) => Math.min(share(amount, scale), 1);
  const text = `${format(used)} used, ${format(guaranteed)} guaranteed, ${format(maximum)} at most`;
  const widths = {
    "--used": width(used),
    "--guaranteed": width(guaranteed),
    "--maximum": width(maximum),
  };
  return h(
    "div.shares",
    { role: "img", "aria-label": text, title: text, ...widths },
    ["maximum", "borrowed", "used", "guaranteed"].map((part) => h("i", { class: part })),
  );
}

export function legend() {
  const parts = {
    used: "Used",
    borrowed: "Over its guarantee",
    guaranteed: "Guaranteed",
    maximum: "Maximum",
  };
  return h(
    "div.legend",
    Object.entries(parts).map(([part, text]) => h("span", h("i", { class: part }), text)),
  );
}

/** @returns {import("../sections.js").Page} */
export function queuesPage() {
  const body = [
    h("div.filters", searchBox("Search by path"), subclusterMenu()),
    h(
      "section.card",
      tabs("resource", "Resource", [
        ["", "Memory"],
        ["vcores", "Vcores"],
      ]),
      loaded(follow("queues", route(["queues"])), tree),
    ),
  ];
  return { title: "Queues", lead: "Bars are drawn against the whole cluster.", body };
}

/** @param {Queue[]} reports */
function tree(reports) {
  const [subcluster, text, closed] = [
    param("subcluster"),
    param("q").trim().toLowerCase(),
    params("closed"),
  ];
  const byVcores = param("resource") === "vcores";
  const own = reports.filter((report) => !subcluster || report.subcluster === subcluster);
  const queues = mergeQueues(own, byVcores ? "vcores" : "memory_mb");
  if (queues.length === 0)
    return empty(
      "queues",
      `${subcluster || "Every subcluster"} is away`,
      "Queues are listed while it answers.",
    );
  const shown = queues.filter(({ path }) =>
    text ? path.toLowerCase().includes(text) : !closed.some((top) => path.startsWith(`${top}.`)),
  );
  if (shown.length === 0) return noMatch("queues");
  const rest = `${count(shown.length - MOST_ROWS)} more are not shown. Search, or close a branch.`;
  return [
    table(
      shown.slice(0, MOST_ROWS),
      (queue) => queue.path,
      columns(queues[0]?.maximum ?? 0, byVcores ? count : memory),
    ),
    shown.length > MOST_ROWS && h("p.pager", rest),
    legend(),
  ];
}

/**
 * @param {number} scale
 * @param {Format} format
 * @returns {import("../parts/layout.js").Column<Totals>[]}
 */
function columns(scale, format) {
  return [
    { title: "Queue", cell: branch },
    { title: "Share", class: "wide", cell: (queue) => queueBar(queue, scale, format) },
    { title: "Used", class: "number minor", cell: (queue) => format(queue.used) },
    { title: "Guaranteed", class: "number minor", cell: (queue) => format(queue.guaranteed) },
    { title: "Maximum", class: "number minor", cell: (queue) => format(queue.maximum) },
    {
      title: "Asked for",
      class: "number minor",
      cell: ({ pending }) => (pending ? format(pending) : NONE),
    },
    { title: "Running", class: "number minor", cell: (queue) => apps(queue, "running") },
    { title: "Waiting", class: "number minor", cell: (queue) => apps(queue, "waiting") },
  ];
}

/**
 * @param {string} queue
 * @param {string} [state]
 */
const appsIn = (queue, state) =>
  withQuery("/apps", { queue, subcluster: param("subcluster"), state });

/**
 * @param {Totals} queue
 * @param {"running" | "waiting"} state
 */
function apps(queue, state) {
  return queue[state] ? h("a", { href: appsIn(queue.path, state) }, count(queue[state])) : NONE;
}

/**
 * A search's results are a flat list of whole paths.
 * @param {Totals} queue
 */
function branch({ path, leaf, state }) {
  const names = param("q").trim() ? [path] : path.split(".");
  const closed = params("closed");
  const isClosed = closed.includes(path);
  const after = isClosed ? closed.filter((other) => other !== path) : [...closed, path];
  const onclick = () => go(here({ closed: after }), { replace: true });
  const fold = {
    onclick,
    "aria-expanded": String(!isClosed),
    "aria-label": `Queues under ${path}`,
  };
  return h(
    "div.branch",
    { "--depth": names.length - 1 },
    leaf || param("q").trim() ? h("span.fold") : h("button.fold", fold, icon("chevron")),
    h("a.name.clip", { href: appsIn(path), title: path }, names.at(-1)),
    state !== "RUNNING" && badge(state),
  );
}
