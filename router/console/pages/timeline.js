// Failovers and changes, by day.

import { appAddress, param } from "../address.js";
import { follow, route } from "../api.js";
import { h } from "../dom.js";
import { clock, day, moment } from "../format.js";
import { noMatch, searchBox, subclusterMenu, tabs } from "../parts/filters.js";
import { icon } from "../parts/icon.js";
import { when } from "../parts/layout.js";
import { empty, loaded } from "../parts/notice.js";

/** @import { Entry } from "../shapes.js" */
/** @typedef {[group: string, tone: import("../parts/badge.js").Tone, icon: import("../parts/icon.js").IconName]} Look */

/** @type {Record<string, Look>} */
const LOOKS = {
  lost: ["failovers", "bad", "warning"],
  returned: ["failovers", "good", "check"],
  moved: ["failovers", "busy", "arrow"],
  "gave-up": ["failovers", "bad", "close"],
  "new-leader": ["failovers", "warn", "nodes"],
  "breaker-opened": ["breakers", "warn", "bolt"],
  "breaker-closed": ["breakers", "good", "bolt"],
  "breaker-set": ["breakers", "quiet", "bolt"],
  "queues-refreshed": ["changes", "quiet", "queues"],
  "nodes-changed": ["changes", "quiet", "nodes"],
  "plugin-deployed": ["plugins", "quiet", "plugin"],
  "plugin-promoted": ["plugins", "quiet", "plugin"],
  "plugin-removed": ["plugins", "quiet", "plugin"],
  "plugin-rolled-back": ["plugins", "warn", "plugin"],
};

/**
 * @param {Entry} entry
 * @returns {Look}
 */
const lookOf = ({ kind }) => LOOKS[kind] ?? ["changes", "quiet", "lever"];

export function nothingYet() {
  return empty(
    "clock",
    "Nothing has happened yet",
    "Failovers, drains and plugin releases will show here.",
  );
}

/**
 * @param {Entry[]} entries
 * @param {{ brief: boolean }} how
 */
export function entryList(entries, { brief }) {
  const line = (/** @type {Entry} */ entry) => {
    const { at, kind, subcluster, message, by, apps } = entry;
    const [, tone, picture] = lookOf(entry);
    const named = apps.map((id) => h("a", { href: appAddress(id) }, h("code", id)));
    return h(
      "li.entry",
      { key: `${at} ${kind} ${subcluster}`, tabindex: -1 },
      h("span.mark", { class: tone }, icon(picture)),
      h(
        "div.story",
        h(
          "div",
          { class: brief ? "clip" : "prose", title: brief && message },
          message,
          by && h("span.faint", ` by ${by}`),
        ),
        !brief && h("div.links", named),
      ),
      brief ? when(at) : h("time", { title: moment(at) }, clock(at)),
    );
  };
  return h("ol.entries", entries.map(line));
}

/** @returns {import("../sections.js").Page} */
export function timelinePage() {
  const body = [
    h("div.filters", searchBox("Search by what happened, or who did it"), subclusterMenu()),
    h(
      "section.card",
      tabs("kind", "Kind", [
        ["", "All"],
        ["failovers", "Failovers"],
        ["changes", "Changes"],
        ["breakers", "Breakers"],
        ["plugins", "Plugins"],
      ]),
      loaded(follow("timeline", route(["timeline"])), byDay),
    ),
  ];
  return { title: "Timeline", lead: "What failed over, and who changed what.", body };
}

/** @param {Entry[]} entries */
function byDay(entries) {
  if (entries.length === 0) return nothingYet();
  const days = Map.groupBy(entries.filter(isWanted), (entry) => day(entry.at));
  if (days.size === 0) return noMatch("entries");
  return [...days].map(([date, own]) =>
    h("div", { key: date }, h("h2.day", date), entryList(own, { brief: false })),
  );
}

/**
 * What holds for the whole federation is shown for each subcluster.
 * @param {Entry} entry
 */
function isWanted(entry) {
  const [group, subcluster, text] = [param("kind"), param("subcluster"), param("q").trim()];
  const told = [entry.message, entry.by, ...entry.apps].join(" ");
  return (
    (!group || group === lookOf(entry)[0]) &&
    (!subcluster || (entry.subcluster ?? subcluster) === subcluster) &&
    told.toLowerCase().includes(text.toLowerCase())
  );
}
