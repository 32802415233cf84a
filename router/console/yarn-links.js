// Where the links to YARN's own web UI lead, which clients print and people have kept.

import { withQuery } from "./address.js";

/**
 * In its other states, an app waits.
 * @type {Record<string, import("./address.js").Query>}
 */
const APP_STATES = {
  running: { state: "running" },
  finished: { state: "ended" },
  failed: { outcome: "failed" },
  killed: { outcome: "killed" },
};

/**
 * @param {string} path
 * @returns {string | undefined} Nothing if it is not one of YARN's.
 */
export function fromYarnLink(path) {
  const [top, page = "apps", name = ""] = path.split("/").filter(Boolean);
  if (top !== "cluster") return undefined;
  const state = name.toLowerCase();
  const id = name.match(/^[a-z]+_(?:e\d+_)?(\d+_\d+)/)?.[1];
  switch (page) {
    case "apps":
      return withQuery("/apps", APP_STATES[state] ?? { state: state && "waiting" });
    case "app":
    case "appattempt":
    case "container":
      if (!id) return "/apps";
      return withQuery(`/apps/application_${id}`, {
        container: page === "container" ? name : null,
      });
    case "nodes":
      return withQuery("/nodes", { state });
    case "nodelabels":
      return "/nodes";
    case "scheduler":
      return "/queues";
    default:
      return "/";
  }
}
