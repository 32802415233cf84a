// One app: why it waits, its attempts across subclusters, its containers and its logs.

import { here, withQuery } from "../address.js";
import { follow, Refusal, route } from "../api.js";
import { h } from "../dom.js";
import { count, duration, moment, percent, plural, resource } from "../format.js";
import { appBadge, badge } from "../parts/badge.js";
import { cpuSpend, memorySpend, suggestedSize } from "../parts/cost.js";
import { PAGE_SIZE, pager, pageStart } from "../parts/filters.js";
import { icon } from "../parts/icon.js";
import { card, facts, NONE, table, tags, when } from "../parts/layout.js";
import { empty, loaded, notice } from "../parts/notice.js";
import { killButton } from "./app-kill.js";
import { logsCard } from "./app-logs.js";
import { age, alike } from "./apps.js";

/** @import { Column } from "../parts/layout.js" */
/** @import { AppDetail, Attempt, Container } from "../shapes.js" */

/**
 * @param {string} id
 * @returns {import("../sections.js").Page}
 */
export function appPage(id) {
  const detail = follow("app", route(["apps", id]));
  const { data: app, error } = detail;
  if (!app && error instanceof Refusal && error.status < 500) {
    const hint = h(
      "p",
      "It may have ended so long ago that it is forgotten. ",
      h("a", { href: "/apps" }, "Search the apps"),
    );
    return { title: "No such app", body: h("section.card", empty("search", error.message, hint)) };
  }
  return {
    title: app?.name || id,
    status: app && appBadge(app),
    lead: h("code", id),
    actions: app && [pagesLink(app), app.finished === null && killButton(app)],
    body: loaded(detail, sections),
  };
}

/** @param {AppDetail} app */
function sections(app) {
  const isLive = app.finished === null;
  return h(
    "div.stack",
    isLive ? whyItWaits(app) : diagnostics(app),
    h(
      "div.pair.uneven",
      card("Details", null, details(app)),
      card("Resources", null, resources(app)),
    ),
    card("Attempts", null, attempts(app)),
    isLive && card("Containers", null, containers(app)),
    logsCard(app),
  );
}

/** @param {AppDetail} app */
function pagesLink({ id, state, tracking_url, type }) {
  if (!tracking_url || (state !== "RUNNING" && state !== "FINISHED")) return null;
  const name = state === "FINISHED" ? "history" : type === "SPARK" ? "Spark UI" : "its UI";
  const link = { href: `/proxy/${id}/`, target: "_blank", rel: "noopener" };
  return h("a.button.primary", link, icon("outward"), `Open ${name}`);
}

/**
 * While it waits, its diagnostics say the same.
 * @param {AppDetail} app
 */
function whyItWaits(app) {
  const why = follow("why", route(["apps", app.id, "why"])).data;
  return why && (why.waiting ? notice("warn", "Why it waits", why.message) : diagnostics(app));
}

/** @param {AppDetail} app */
function diagnostics({ diagnostics, state, final_status }) {
  const tone = state === "FAILED" || final_status === "FAILED" ? "bad" : "quiet";
  return diagnostics && notice(tone, "Diagnostics", h("pre", diagnostics));
}

/** @param {AppDetail} app */
function details(app) {
  const { submitted, launched, finished, expires } = app;
  return facts([
    ["User", alike(app, "user")],
    ["Queue", alike(app, "queue")],
    ["Subcluster", alike(app, "subcluster")],
    ["Type", app.unmanaged ? `${app.type}, unmanaged` : app.type],
    ["Priority", app.priority],
    ["Node label", app.label],
    ["Progress", app.state === "RUNNING" && percent(app.progress)],
    ["Submitted", when(submitted)],
    ["Waited", launched && duration(launched - submitted)],
    [finished ? "Took" : "Age", age(app)],
    ["Finished", finished && when(finished)],
    ["Times out", !finished && expires && moment(expires)],
    ["Tags", app.tags.length > 0 && tags(app.tags)],
  ]);
}

/** @param {AppDetail} app */
function resources({ containers, used, cost }) {
  return facts([
    ["Memory-time reserved", memorySpend(cost)],
    ["CPU-time reserved", cpuSpend(cost)],
    [
      "Holds now",
      containers > 0 && [resource(used), h("div.detail", `in ${plural(containers, "container")}`)],
    ],
    ["Containers granted", count(cost.containers)],
    ["Suggested container size", suggestedSize(cost)],
  ]);
}

/** @param {string | null} container */
function logsLink(container) {
  return container && h("a", { href: `${here({ container, file: null })}#logs` }, "Logs");
}

/** @param {string | null} node */
const nodeLink = (node) =>
  node ? h("a.plain.clip", { href: withQuery("/nodes", { q: node }) }, node) : NONE;

/**
 * YARN has no state for an attempt that a move ended, so it is reported as failed.
 * @param {Attempt} attempt
 */
const attemptBadge = ({ state, diagnostics }) =>
  badge(diagnostics.startsWith("The application moved") ? "MOVED" : state);

/** @type {Column<Attempt>[]} */
const ATTEMPTS = [
  {
    title: "Attempt",
    class: "wide",
    cell: ({ id, diagnostics }) => [
      h("div.clip", h("code", id)),
      diagnostics && h("pre.detail", diagnostics),
    ],
  },
  { title: "State", cell: attemptBadge },
  { title: "Subcluster", cell: ({ subcluster }) => subcluster },
  { title: "Master's node", class: "minor", cell: ({ master_node }) => nodeLink(master_node) },
  { title: "Started", class: "number minor", cell: ({ started }) => when(started) },
  {
    title: "Took",
    class: "number minor",
    cell: ({ started, finished }) => (started && finished ? duration(finished - started) : NONE),
  },
  { title: "Output", class: "number minor", cell: (it) => logsLink(it.master_container) ?? NONE },
];

/** @param {AppDetail} app */
function attempts({ attempts }) {
  if (attempts.length === 0) return empty("clock", "No attempt has been made");
  return table(attempts.toReversed(), (attempt) => `${attempt.id} ${attempt.subcluster}`, ATTEMPTS);
}

/** @type {Column<Container>[]} */
const CONTAINERS = [
  {
    title: "Container",
    class: "wide",
    cell: ({ id, master }) => h("div.clip", h("code", id), " ", tags(master ? ["master"] : [])),
  },
  { title: "State", class: "minor", cell: ({ state }) => badge(state) },
  { title: "Node", class: "minor", cell: ({ node }) => nodeLink(node) },
  { title: "Size", class: "number minor", cell: ({ size }) => resource(size) },
  { title: "Granted", class: "number minor", cell: ({ created }) => when(created) },
  { title: "Output", class: "number", cell: ({ id }) => logsLink(id) },
];

/** @param {AppDetail} app */
function containers({ id, containers: total }) {
  const page = route(["apps", id, "containers"], { limit: PAGE_SIZE, after: pageStart() });
  return loaded(follow("containers", page), ({ containers, next }) => [
    containers.length > 0
      ? table(containers, (it) => it.id, CONTAINERS)
      : empty("apps", "It holds no containers"),
    pager(containers.length, total, next),
  ]);
}
