// Every app, searched and paged by the router.

import { filtered, param, withQuery } from "../address.js";
import { follow, route } from "../api.js";
import { h } from "../dom.js";
import { count, duration, memory, sum } from "../format.js";
import { appBadge, WAITING } from "../parts/badge.js";
import {
  chips,
  menu,
  noMatch,
  PAGE_SIZE,
  pager,
  pageStart,
  searchBox,
  subclusterMenu,
  tabs,
} from "../parts/filters.js";
import { appName, NONE, table, when } from "../parts/layout.js";
import { empty, loaded, missing } from "../parts/notice.js";

/** @import { App } from "../shapes.js" */

/** @type {[value: string, text: string, states: string[]][]} */
const GROUPS = [
  ["", "All", []],
  ["running", "Running", ["RUNNING"]],
  ["waiting", "Waiting", WAITING],
  ["ended", "Ended", ["FINISHED", "FAILED", "KILLED"]],
];

/**
 * By the app's own verdict, since a job that fails in good order has the state `FINISHED`.
 * @type {[value: string, text: string][]}
 */
const OUTCOMES = [
  ["", "Any outcome"],
  ["succeeded", "Succeeded"],
  ["failed", "Failed"],
  ["killed", "Killed"],
];

/** @type {[value: string, text: string][]} */
const ORDERS = [
  ["", "Newest first"],
  ["memory", "Most memory-time"],
  ["containers", "Most containers"],
  ["duration", "Longest first"],
];

/**
 * A link to the apps that share a user, a queue or a subcluster with this one.
 * @param {App} app
 * @param {"user" | "queue" | "subcluster"} field
 */
export function alike(app, field) {
  const filter = { [field]: app[field] };
  const href = location.pathname === "/apps" ? filtered(filter) : withQuery("/apps", filter);
  return h("a.plain.clip", { href, title: app[field] }, app[field]);
}

/** @param {App} app */
export const age = ({ submitted, finished }) => duration((finished ?? Date.now()) - submitted);

/** @type {import("../parts/layout.js").Column<App>[]} */
export const APP_COLUMNS = [
  { title: "App", class: "wide", cell: appName },
  { title: "State", cell: appBadge },
  { title: "User", class: "minor", cell: (app) => alike(app, "user") },
  { title: "Queue", class: "minor", cell: (app) => alike(app, "queue") },
  { title: "Subcluster", class: "minor", cell: (app) => alike(app, "subcluster") },
  {
    title: "Containers",
    class: "number minor",
    cell: (app) => (app.containers ? count(app.containers) : NONE),
  },
  {
    title: "Memory",
    class: "number minor",
    cell: (app) => (app.containers ? memory(app.used.memory_mb) : NONE),
  },
  { title: "Submitted", class: "number minor", cell: (app) => when(app.submitted) },
  { title: "Took", class: "number minor", cell: (app) => (app.finished ? age(app) : NONE) },
];

export function noAppsYet() {
  return empty(
    "apps",
    "No apps yet",
    "Submit one with Spark, or try ",
    h("code", "creel run -- hostname"),
  );
}

/** The filters that the router's lists of apps share. */
export function appFilters() {
  const [text, user, queue, subcluster] = ["q", "user", "queue", "subcluster"].map(param);
  return { text: text?.trim(), user, queue, subcluster };
}

/** @returns {import("../sections.js").Page} */
export function appsPage() {
  const states = GROUPS.find(([value]) => value === param("state"))?.[2] ?? [];
  const query = {
    ...appFilters(),
    state: states.join(),
    final_status: param("outcome").toUpperCase(),
    sort: param("sort"),
    limit: PAGE_SIZE,
    after: pageStart(),
  };
  const found = follow("apps", route(["search", "apps"], query));
  const matching = (/** @type {string[]} */ wanted) =>
    sum(Object.entries(found.data?.counts ?? {}), ([state, amount]) =>
      wanted.length === 0 || wanted.includes(state) ? amount : 0,
    );
  const body = [
    missing(found.data?.missing),
    h(
      "div.filters",
      searchBox("Search by id, name, user, queue or tag"),
      subclusterMenu(),
      menu("outcome", "Outcome", OUTCOMES),
      menu("sort", "Order", ORDERS),
      chips("user", "queue"),
    ),
    h(
      "section.card",
      tabs(
        "state",
        "State",
        GROUPS.map(([value, text, wanted]) => [value, text, found.data && matching(wanted)]),
      ),
      loaded(found, ({ apps, next }) => [
        apps.length > 0
          ? table(apps, (app) => app.id, APP_COLUMNS)
          : location.search
            ? noMatch("apps")
            : noAppsYet(),
        pager(apps.length, matching(states), next),
      ]),
    ),
  ];
  return { title: "Apps", lead: "Across all subclusters.", body };
}
