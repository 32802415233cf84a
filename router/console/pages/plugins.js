// Plugin releases: what runs where, how shadows differ, and who changed what.

import { adminToken, asAdministrator, follow, Refusal, route } from "../api.js";
import { h } from "../dom.js";
import { count, percent, plural, share, sum, words } from "../format.js";
import { redraw } from "../live.js";
import { badge } from "../parts/badge.js";
import { typed } from "../parts/dialog.js";
import { icon } from "../parts/icon.js";
import { card, NONE, table, tags, twoLines, when } from "../parts/layout.js";
import { empty, loaded, notice } from "../parts/notice.js";

/** @import { Column } from "../parts/layout.js" */
/** @import { Place, Plugin, Release, Standing } from "../shapes.js" */
/** @typedef {{ plugin: Standing, copies: (Standing & { place: string })[] }} Running */

const KINDS = ["group-mapping", "admission", "routing", "scheduling"];
/** @type {Record<string, string>} */
const ACTIONS = {
  deploy: "Deployed",
  promote: "Promoted",
  rollback: "Rolled back",
  remove: "Removed",
};

/** @returns {import("../sections.js").Page} */
export function pluginsPage() {
  const page = {
    title: "Plugins",
    lead: "The policies that run now, and the releases that led here.",
  };
  if (!adminToken.get()) return { ...page, body: tokenForm("") };
  const places = follow("plugins", route(["plugins"]), asAdministrator());
  if (places.error instanceof Refusal && places.error.status === 401) {
    return { ...page, body: tokenForm("That is not this router's admin token.") };
  }
  const releases = follow("releases", route(["plugins", "history"]), asAdministrator());
  const body = [
    h(
      "div.alerts",
      places.data?.map(({ place, problem }) => problem && notice("warn", place, problem)),
    ),
    card(
      "Running",
      null,
      loaded(places, (all) => table(running(all), ({ plugin }) => identity(plugin), RUNNING)),
    ),
    card(
      "Shadow differences",
      null,
      loaded(places, (all) => shadows(running(all))),
    ),
    card("Releases", null, loaded(releases, history)),
  ];
  const onclick = () => {
    adminToken.forget();
    redraw();
  };
  return {
    ...page,
    body,
    actions: h("button.button", { onclick }, icon("lock"), "Forget the token"),
  };
}

/** @param {string} complaint */
function tokenForm(complaint) {
  const onsubmit = (/** @type {Event} */ event) => {
    adminToken.set(typed(event, "token"));
    redraw();
  };
  const field = {
    type: "password",
    name: "token",
    required: true,
    autocomplete: "off",
    "aria-label": "Admin token",
  };
  return h(
    "section.card",
    { key: "token" },
    empty(
      "lock",
      "Plugins are for administrators",
      h(
        "p",
        "Paste the text of the router's ",
        h("code", "admin.token"),
        ". It is kept until this tab closes.",
      ),
      h("form.token", { onsubmit }, h("input", field), h("button.button.primary", "Unlock")),
      h("p.complaint", { role: "alert" }, complaint),
    ),
  );
}

/** @param {Plugin} plugin */
const identity = ({ kind, name, release, digest, scope, stage }) =>
  JSON.stringify([kind, name, release, digest, scope, stage]);

/**
 * Each plugin once, with what every daemon that runs it has counted.
 * @param {Place[]} places
 * @returns {Running[]}
 */
function running(places) {
  const copies = places.flatMap(({ place, plugins }) => plugins.map((it) => ({ ...it, place })));
  copies.sort((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind));
  const groups = [...Map.groupBy(copies, identity).values()];
  return groups.flatMap((copies) => (copies[0] ? { plugin: copies[0], copies } : []));
}

/** @param {Plugin} plugin */
function stageBadge({ stage }) {
  if (typeof stage !== "string") return badge(`canary in ${stage.canary.subcluster}`, "warn");
  return badge(stage, stage === "live" ? "good" : stage === "shadow" ? "busy" : "quiet");
}

/** @param {Plugin} plugin */
const scopeOf = ({ scope }) =>
  [scope.queue, scope.subcluster].filter(Boolean).join(" in ") || "All";

/** @param {Standing} plugin */
function origin({ release, is_default }) {
  if (release !== null) return `release ${release}`;
  return is_default ? "the default" : "from creel.toml";
}

/** @param {Running} it */
function placesOf({ copies }) {
  const names = copies.map(({ place }) => place);
  const routers = names.filter((name) => name.startsWith("router "));
  if (routers.length === 0) return h("div.prose", tags(names));
  return h("span.tag", { title: routers.join("\n") }, plural(routers.length, "router"));
}

/** @type {Column<Running>[]} */
const RUNNING = [
  {
    title: "Plugin",
    class: "wide",
    cell: ({ plugin, copies }) => [
      twoLines(h("span.name", { title: plugin.digest }, plugin.name), origin(plugin)),
      h("div.complaint.prose", copies.find((it) => it.last_fault)?.last_fault),
    ],
  },
  { title: "Kind", cell: ({ plugin }) => words(plugin.kind) },
  {
    title: "Stage",
    cell: (it) =>
      it.copies.some((copy) => copy.benched) ? badge("benched", "bad") : stageBadge(it.plugin),
  },
  { title: "Scope", class: "minor", cell: ({ plugin }) => scopeOf(plugin) },
  { title: "Runs in", class: "minor places", cell: placesOf },
  {
    title: "Denials",
    class: "number minor",
    cell: ({ copies }) => count(sum(copies, (it) => it.denials)),
  },
  {
    title: "Faults",
    class: "number minor",
    cell: ({ copies }) => count(sum(copies, (it) => it.faults)),
  },
];

/** @param {Running[]} all */
function shadows(all) {
  const trials = all.filter(({ plugin }) => plugin.stage === "shadow");
  if (trials.length > 0) return trials.map(shadow);
  return empty(
    "plugin",
    "No shadow is running",
    "Try a policy safely with ",
    h("code", "creel plugin deploy NAME --shadow"),
  );
}

/** @param {Running} it */
function shadow({ plugin, copies }) {
  const [compared, differed] = [sum(copies, (it) => it.compared), sum(copies, (it) => it.differed)];
  const verdict = `differs in ${count(differed)} of ${plural(compared, "answer")} (${percent(share(differed, compared))})`;
  const lines = copies.flatMap(({ place, differences }) =>
    differences.toReversed().map((text) => h("li.prose", h("code", text), h("div.detail", place))),
  );
  return h(
    "div.shadow",
    { key: identity(plugin) },
    h(
      "p",
      h("strong", plugin.name),
      ` (${plugin.kind}) `,
      compared > 0 ? verdict : "has not been asked yet",
    ),
    h("ul", lines),
  );
}

/** @type {Column<Release>[]} */
const RELEASES = [
  {
    title: "Change",
    class: "wide",
    cell: ({ action, name, digest, cause }) => [
      h("div.clip", `${ACTIONS[action] ?? action} `, h("span.name", { title: digest }, name)),
      h("div.complaint.prose", cause),
    ],
  },
  { title: "Release", class: "number minor", cell: ({ release }) => release ?? NONE },
  { title: "Kind", class: "minor", cell: ({ kind }) => words(kind) },
  { title: "Stage", class: "minor", cell: stageBadge },
  { title: "Scope", class: "minor", cell: scopeOf },
  { title: "By", cell: ({ by }) => h("div.clip", by ?? "Creel") },
  { title: "When", class: "number", cell: ({ at }) => when(at) },
];

/** @param {Release[]} releases */
function history(releases) {
  if (releases.length > 0)
    return table(releases.toReversed(), (it) => `${it.at} ${it.action} ${it.release}`, RELEASES);
  return empty(
    "clock",
    "Nothing has been deployed",
    "Release a policy with ",
    h("code", "creel plugin deploy"),
  );
}
