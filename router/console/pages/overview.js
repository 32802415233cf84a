// The federation at a glance.

import { withQuery } from "../address.js";
import { follow, route, subclusters } from "../api.js";
import { h } from "../dom.js";
import { count, memory, percent, plural, share, sum } from "../format.js";
import { healthBadge } from "../parts/badge.js";
import { card, gauge, table, tags } from "../parts/layout.js";
import { empty, loaded, notice } from "../parts/notice.js";
import { APP_COLUMNS, noAppsYet } from "./apps.js";
import { legend, mergeQueues, queueBar } from "./queues.js";
import { entryList, nothingYet } from "./timeline.js";

/** @import { Child } from "../dom.js" */
/** @import { Queue, Subcluster } from "../shapes.js" */

const FEW = 5;

/** @returns {import("../sections.js").Page} */
export function overviewPage() {
  const members = subclusters();
  const isHeld = follow("failover", route(["failover"])).data?.held;
  const apps = follow("apps", route(["search", "apps"], { limit: FEW }));
  const all = (/** @type {string} */ href, /** @type {string} */ text) => h("a", { href }, text);
  const body = [
    isHeld &&
      notice(
        "warn",
        "Failover is on hold",
        "No app moves until ",
        h("code", "creel failover resume"),
        ".",
      ),
    loaded(members, (all) =>
      h("div.stack", totals(all.filter(answers)), h("div.subclusters", all.map(subclusterCard))),
    ),
    h(
      "div.pair",
      card(
        "Busiest queues",
        all("/queues", "All queues"),
        loaded(follow("queues", route(["queues"])), busiest),
      ),
      card(
        "Latest changes",
        all("/timeline", "Timeline"),
        loaded(follow("timeline", route(["timeline"])), (entries) =>
          entries.length > 0 ? entryList(entries.slice(0, FEW), { brief: true }) : nothingYet(),
        ),
      ),
    ),
    card(
      "Latest apps",
      all("/apps", "All apps"),
      loaded(apps, ({ apps }) =>
        apps.length > 0 ? table(apps, (app) => app.id, APP_COLUMNS) : noAppsYet(),
      ),
    ),
  ];
  return { title: "Overview", lead: members.data && summary(members.data), body };
}

/** @param {Subcluster} subcluster */
const answers = ({ state }) => state !== "LOST" && state !== "UNREACHABLE";

/** @param {Subcluster[]} all */
function summary(all) {
  const unwell = all.filter(({ state }) => state !== "RUNNING" && state !== "STANDBY");
  if (unwell.length === 0) return `${plural(all.length, "subcluster")}, all in service.`;
  return `${unwell.map(({ name, state }) => `${name} is ${state.toLowerCase()}`).join(", ")}.`;
}

/** @param {Subcluster[]} all */
function totals(all) {
  /**
   * @param {"memory_mb" | "vcores"} field
   * @param {(amount: number) => string} format
   */
  const inUse = (field, format) => {
    const used = sum(all, (it) => it.used[field]);
    const capacity = sum(all, (it) => it.capacity[field]);
    return [percent(share(used, capacity)), h("small", `of ${format(capacity)}`)];
  };
  return h(
    "div.totals",
    total("Running apps", "/apps?state=running", count(sum(all, (it) => it.running_apps))),
    total("Waiting apps", "/apps?state=waiting", count(sum(all, (it) => it.pending_apps))),
    total("Nodes", "/nodes", count(sum(all, (it) => it.nodes))),
    total("Memory in use", "/queues", inUse("memory_mb", memory)),
    total("Vcores in use", "/queues?resource=vcores", inUse("vcores", count)),
  );
}

/**
 * @param {string} label
 * @param {string} href
 * @param {Child} value
 */
const total = (label, href, value) => h("a.total", { href }, h("span", label), h("strong", value));

/** @param {Subcluster} it */
function subclusterCard(it) {
  const { name: subcluster, used, capacity } = it;
  /** @type {(path: string, state: string, text: string) => Child} */
  const link = (path, state, text) =>
    h("a", { href: withQuery(path, { subcluster, state }) }, text);
  const named = Object.entries(capacity.named ?? {});
  const labels = Object.entries(it.labels).map((label) => label.join("="));
  return h(
    "section.card.subcluster",
    { key: subcluster, "aria-label": subcluster, class: !answers(it) && "silent" },
    h(
      "div.heading",
      h("h2.clip", subcluster),
      tags(it.kind === "hadoop" ? ["Hadoop", ...labels] : labels),
      healthBadge(it.state),
    ),
    gauge("Memory", used.memory_mb, capacity.memory_mb, memory),
    gauge("Vcores", used.vcores, capacity.vcores, count),
    named.map(([name, amount]) => gauge(name, used.named?.[name] ?? 0, amount, count)),
    it.problem &&
      h("p.problem.prose", it.problem, !answers(it) && ". These are the last figures heard."),
    h(
      "div.links",
      link("/apps", "running", `${count(it.running_apps)} running`),
      link("/apps", "waiting", `${count(it.pending_apps)} waiting`),
      link("/nodes", "", plural(it.nodes, "node")),
    ),
  );
}

/** @param {Queue[]} reports */
function busiest(reports) {
  const queues = mergeQueues(reports, "memory_mb");
  const scale = queues[0]?.maximum ?? 0;
  const leaves = queues.filter((queue) => queue.leaf).sort((a, b) => b.used - a.used);
  if (leaves.length === 0) return empty("queues", "No subcluster is answering");
  const line = (/** @type {(typeof leaves)[number]} */ queue) =>
    h(
      "li",
      { key: queue.path },
      h("a.clip", { href: withQuery("/apps", { queue: queue.path }) }, queue.path),
      queueBar(queue, scale, memory),
      h("span.number", memory(queue.used)),
    );
  return [h("ol.busiest", leaves.slice(0, FEW).map(line)), legend()];
}
