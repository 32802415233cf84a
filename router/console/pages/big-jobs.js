// The largest and slowest apps, and what each user and queue has spent.

import { filtered, param } from "../address.js";
import { follow, route } from "../api.js";
import { h } from "../dom.js";
import { count, duration, share, sum } from "../format.js";
import { appBadge } from "../parts/badge.js";
import { cpuSpend, memorySpend, suggestedSize } from "../parts/cost.js";
import { chips, menu, noMatch, searchBox, subclusterMenu, tabs } from "../parts/filters.js";
import { icon } from "../parts/icon.js";
import { appLink, bar, card, NONE, table, twoLines } from "../parts/layout.js";
import { empty, loaded, missing } from "../parts/notice.js";
import { appFilters, noAppsYet } from "./apps.js";

/** @import { Column } from "../parts/layout.js" */
/** @import { App, Cost, Usage } from "../shapes.js" */

const LARGEST = 20;
const MOST_USAGE_ROWS = 50;
const MINUTE_MS = 60_000;

/**
 * @param {"user" | "queue"} field
 * @param {string | null} value
 */
const only = (field, value) => h("a.plain", { href: filtered({ [field]: value }) }, value);

/** @param {Pick<Usage, "user" | "queue">} of */
const owner = ({ user, queue }) => [
  user && only("user", user),
  user && queue && " in ",
  queue && only("queue", queue),
];

/**
 * @template Row
 * @param {(row: Row) => Pick<Cost, "reserved" | "used">} costOf
 * @returns {Column<Row>[]}
 */
const spent = (costOf) => [
  { title: "Memory-time reserved", cell: (row) => memorySpend(costOf(row)) },
  { title: "CPU-time reserved", class: "minor", cell: (row) => cpuSpend(costOf(row)) },
];

/** @type {Column<App & { cost: Cost }>[]} */
const APP_COLUMNS = [
  { title: "App", class: "wide", cell: (app) => twoLines(appLink(app), owner(app)) },
  { title: "State", class: "minor", cell: appBadge },
  { title: "Ran for", class: "number minor", cell: (app) => duration(app.cost.duration_ms) },
  { title: "Containers", class: "number minor", cell: (app) => count(app.cost.containers) },
  ...spent((/** @type {{ cost: Cost }} */ app) => app.cost),
  { title: "Suggested size", class: "minor", cell: (app) => suggestedSize(app.cost) ?? NONE },
];

/** @returns {import("../sections.js").Page} */
export function bigJobsPage() {
  // In whole minutes, so that the question does not change with each drawing.
  const thisMinute = Math.floor(Date.now() / MINUTE_MS) * MINUTE_MS;
  const hours = Number(param("hours"));
  const filters = {
    ...appFilters(),
    since: hours > 0 ? thisMinute - Math.round(hours * 60) * MINUTE_MS : null,
  };
  const top = follow(
    "top",
    route(["top"], { ...filters, by: param("by") || "memory", limit: LARGEST }),
  );
  const nothing = Object.values(filters).some(Boolean) ? noMatch("apps") : noAppsYet();
  const body = [
    missing(top.data?.missing),
    h(
      "div.filters",
      searchBox("Search by id, name, user, queue or tag"),
      subclusterMenu(),
      menu("hours", "Period", [
        ["", "Any time"],
        ["1", "Last hour"],
        ["24", "Last day"],
        ["168", "Last week"],
      ]),
      chips("user", "queue"),
    ),
    h(
      "section.card",
      { "aria-label": "Largest apps" },
      tabs("by", "Rank by", [
        ["", "Memory-time"],
        ["cpu", "CPU-time"],
        ["containers", "Containers"],
        ["duration", "Duration"],
        ["waste", "Unused memory"],
      ]),
      loaded(top, ({ apps }) =>
        apps.length > 0 ? table(apps, (app) => app.id, APP_COLUMNS) : nothing,
      ),
    ),
    usageCard(filters),
  ];
  return {
    title: "Big jobs",
    lead: "What the largest apps reserved, against what they used.",
    body,
  };
}

/** @param {import("../address.js").Query} filters */
function usageCard(filters) {
  const query = { ...filters, by: param("per") || "user" };
  const controls = [
    menu("per", "Usage per", [
      ["", "Per user"],
      ["queue", "Per queue"],
      ["user,queue", "Per user and queue"],
    ]),
    h(
      "a.button",
      { href: route(["usage.csv"], query), download: true },
      icon("download"),
      "Export CSV",
    ),
  ];
  return card("Usage", controls, loaded(follow("usage", route(["usage"], query)), usageTable));
}

/** @param {{ rows: Usage[] }} usage */
function usageTable({ rows }) {
  if (rows.length === 0) return empty("chart", "Nothing has been spent");
  const memoryOf = (/** @type {Usage} */ row) => row.reserved.memory_mb_seconds;
  const [largest, all] = [rows.toSorted((a, b) => memoryOf(b) - memoryOf(a)), sum(rows, memoryOf)];
  /** @type {Column<Usage>[]} */
  const columns = [
    { title: "Who", cell: (row) => h("div.clip", owner(row)) },
    {
      title: "Share of memory-time",
      class: "wide minor",
      cell: (row) => bar("Share", share(memoryOf(row), all)),
    },
    { title: "Apps", class: "number", cell: (row) => count(row.apps) },
    ...spent((/** @type {Usage} */ row) => row),
  ];
  return [
    table(
      largest.slice(0, MOST_USAGE_ROWS),
      (row) => JSON.stringify([row.user, row.queue]),
      columns,
    ),
    rows.length > MOST_USAGE_ROWS &&
      h(
        "p.pager",
        `The largest ${MOST_USAGE_ROWS} of ${count(rows.length)}. The export has them all.`,
      ),
  ];
}
