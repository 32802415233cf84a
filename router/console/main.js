// Starts the console, and picks the page for each address.

import { go } from "./address.js";
import { patch } from "./dom.js";
import { onKey } from "./keys.js";
import { forgetAllBut, redraw, start } from "./live.js";
import { appPage } from "./pages/app.js";
import { SECTIONS } from "./sections.js";
import { shell } from "./shell.js";
import { fromYarnLink } from "./yarn-links.js";

const root = /** @type {HTMLElement} */ (document.getElementById("console"));
let shown = "";

/** @param {string} path */
function pageAt(path) {
  const app = path.match(/^\/apps\/([^/]+)$/)?.[1];
  return app ? () => appPage(app) : SECTIONS.find((section) => section.path === path)?.page;
}

function draw() {
  const path = location.pathname;
  // The shell shows the subclusters on every page.
  if (path !== shown) forgetAllBut((name) => name === "subclusters");
  shown = path;
  const page = pageAt(path)?.() ?? { title: "No such page", body: null };
  document.title = `${page.title} · Creel`;
  keepingFocus(() => patch(root, shell(page)));
}

/**
 * A row that changes its place leaves the document for a moment. And unless the page is at its top,
 * where news should show, the row that has the focus stays where it is on the screen.
 * @param {() => void} change
 */
function keepingFocus(change) {
  const focused = document.activeElement;
  if (!(focused instanceof HTMLElement)) return change();
  const { top } = focused.getBoundingClientRect();
  const isAnchor = scrollY > 0 && top >= 0 && top < innerHeight && focused.closest("tr, .entry");
  change();
  if (!focused.isConnected) return;
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  if (isAnchor) scrollBy(0, Math.round(focused.getBoundingClientRect().top - top));
}

/** @param {MouseEvent} event */
function onClick(event) {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  const elsewhere = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (!link || elsewhere || event.defaultPrevented) return;
  if (link.origin !== location.origin || !pageAt(link.pathname)) return;
  event.preventDefault();
  go(link.href, { replace: link.href === location.href });
}

history.replaceState(null, "", fromYarnLink(location.pathname));
addEventListener("click", onClick);
addEventListener("keydown", onKey);
addEventListener("popstate", redraw);
start(draw);
