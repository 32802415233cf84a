import { h } from "../dom.js";

const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";

/** Strokes on a grid of 24. */
const PATHS = {
  overview: "M4 4h7v9H4zM15 4h5v5h-5zM15 13h5v7h-5zM4 17h7v3H4z",
  apps: "M12 3l9 5-9 5-9-5zM3 12.5l9 5 9-5M3 16.5l9 5 9-5",
  queues: "M4 5h16M7 5v14h3M7 12h3M13 12h7M13 19h7",
  nodes: "M4 4h16v6.5H4zM4 13.5h16V20H4zM7.5 7.2h.5M7.5 16.8h.5",
  chart: "M5 20v-7M12 20V4M19 20V9",
  plugin: "M9 3v4M15 3v4M6 7h12v5a6 6 0 0 1-12 0zM12 18v3",
  clock: `${RING}M12 7v5l3 2`,
  theme: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5z",
  keyboard: "M3 6h18v12H3zM7 10h.1M12 10h.1M17 10h.1M8 14.5h8",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M15.5 15.5L20 20",
  warning: "M12 4l9.5 16h-19zM12 10.5v4M12 17.2v.1",
  info: `${RING}M12 11v5M12 8v.1`,
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M7 7l10 10M17 7L7 17",
  chevron: "M9.5 6l6 6-6 6",
  arrow: "M4 12h16M14 6l6 6-6 6",
  outward: "M14 4h6v6M20 4l-9 9M18 14v6H4V6h6",
  download: "M12 4v11M7 10.5l5 5 5-5M5 20h14",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  lever: "M4 8h9M17 8h3M13 5.5h4v5h-4zM4 16h3M11 16h9M7 13.5h4v5H7z",
  bolt: "M13 3L5 13.5h6L10 21l9-11h-6.5z",
  text: "M5 6h14M5 10h10M5 14h14M5 18h7",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  return h(
    "svg.icon",
    { viewBox: "0 0 24 24", "aria-hidden": "true" },
    h("path", { d: PATHS[name] }),
  );
}
