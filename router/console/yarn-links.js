// Where the links to YARN's own web UI lead, which clients print and people have kept.

import { withQuery } from "./address.js";
import { WAITING } from "./parts/badge.js";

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
      return withQuery("/apps", {
        state: WAITING.includes(name.toUpperCase()) ? "waiting" : state,
      });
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
