// The pages in the navigation bar, each with the key that follows `g` to reach it.

import { appsPage } from "./pages/apps.js";
import { bigJobsPage } from "./pages/big-jobs.js";
import { nodesPage } from "./pages/nodes.js";
import { overviewPage } from "./pages/overview.js";
import { pluginsPage } from "./pages/plugins.js";
import { queuesPage } from "./pages/queues.js";
import { timelinePage } from "./pages/timeline.js";

/** @import { Child } from "./dom.js" */
/** @import { IconName } from "./parts/icon.js" */

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {Child} [status] Beside the title.
 * @property {Child} [lead] Under it.
 * @property {Child} [actions]
 * @property {Child} body
 */

/** @type {{ path: string, name: string, key: string, icon: IconName, page: () => Page }[]} */
export const SECTIONS = [
  { path: "/", name: "Overview", key: "o", icon: "overview", page: overviewPage },
  { path: "/apps", name: "Apps", key: "a", icon: "apps", page: appsPage },
  { path: "/queues", name: "Queues", key: "q", icon: "queues", page: queuesPage },
  { path: "/nodes", name: "Nodes", key: "n", icon: "nodes", page: nodesPage },
  { path: "/big-jobs", name: "Big jobs", key: "b", icon: "chart", page: bigJobsPage },
  { path: "/plugins", name: "Plugins", key: "p", icon: "plugin", page: pluginsPage },
  { path: "/timeline", name: "Timeline", key: "t", icon: "clock", page: timelinePage },
];
