// Nodes, searched and paged by the router.

import { param } from "../address.js";
import { follow, route } from "../api.js";
import { h } from "../dom.js";
import { count, memory, sum, words } from "../format.js";
import { healthBadge } from "../parts/badge.js";
import {
  menu,
  noMatch,
  PAGE_SIZE,
  pager,
  pageStart,
  searchBox,
  subclusterMenu,
  tabs,
} from "../parts/filters.js";
import { gauge, NONE, table, tags } from "../parts/layout.js";
import { empty, loaded, missing } from "../parts/notice.js";

/** @import { ClusterNode } from "../shapes.js" */

/** Other states get a tab while a node is in them. */
const USUAL_STATES = ["running", "unhealthy", "lost"];

/** @type {[value: string, text: string][]} */
const ORDERS = [
  ["", "By name"],
  ["memory", "Most memory"],
  ["containers", "Most containers"],
];

/** @type {import("../parts/layout.js").Column<ClusterNode>[]} */
const COLUMNS = [
  { title: "Node", class: "wide", cell: nodeName },
  { title: "State", cell: (node) => healthBadge(node.state) },
  { title: "Subcluster", class: "minor", cell: (node) => node.subcluster },
  { title: "Rack", class: "minor", cell: (node) => h("div.clip", node.rack) },
  {
    title: "Containers",
    class: "number minor",
    cell: (node) => (node.containers ? count(node.containers) : NONE),
  },
  {
    title: "Memory",
    class: "minor",
    cell: (node) => gauge("Memory", node.used.memory_mb, node.capacity.memory_mb, memory),
  },
  {
    title: "Vcores",
    class: "minor",
    cell: (node) => gauge("Vcores", node.used.vcores, node.capacity.vcores, count),
  },
];

/** @param {ClusterNode} node */
function nodeName({ id, label, health_report }) {
  return [
    h("div.clip", h("span.name", id), " ", tags(label ? [label] : [])),
    health_report && h("div.detail.prose", health_report),
  ];
}

/** @returns {import("../sections.js").Page} */
export function nodesPage() {
  const state = param("state");
  const filters = {
    text: param("q").trim(),
    subcluster: param("subcluster"),
    state: state.toUpperCase(),
  };
  const found = follow(
    "nodes",
    route(["search", "nodes"], {
      ...filters,
      sort: param("sort"),
      limit: PAGE_SIZE,
      after: pageStart(),
    }),
  );
  const counts = found.data?.counts ?? {};
  const matching = (/** @type {string} */ state) =>
    state ? (counts[state.toUpperCase()] ?? 0) : sum(Object.values(counts), Number);
  const states = new Set([
    "",
    ...USUAL_STATES,
    ...Object.keys(counts).map((it) => it.toLowerCase()),
    state,
  ]);
  const nothing = location.search
    ? noMatch("nodes")
    : empty("nodes", "No nodes yet", "Start one with ", h("code", "creel node --config node.toml"));
  const body = [
    missing(found.data?.missing),
    h(
      "div.filters",
      searchBox("Search by host, rack or label"),
      subclusterMenu(),
      menu("sort", "Order", ORDERS),
    ),
    h(
      "section.card",
      tabs(
        "state",
        "State",
        [...states].map((it) => [it, words(it) || "All", found.data && matching(it)]),
      ),
      loaded(found, ({ nodes, next }) => [
        nodes.length > 0
          ? table(nodes, (node) => `${node.subcluster} ${node.id}`, COLUMNS)
          : nothing,
        pager(nodes.length, matching(state), next),
      ]),
    ),
  ];
  return { title: "Nodes", lead: "What is granted on each, against what it offers.", body };
}
