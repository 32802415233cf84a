// Keyboard shortcuts, and the dialog that lists them.

import { go } from "./address.js";
import { h } from "./dom.js";
import { togglePause } from "./live.js";
import { dialog, openDialog } from "./parts/dialog.js";
import { SECTIONS } from "./sections.js";

export const showShortcuts = () => openDialog("shortcuts");

const SHORTCUTS = [
  { key: "/", does: "Search this page, or the apps", run: search },
  { key: "j", does: "Next row", run: () => moveBy(1) },
  { key: "k", does: "Previous row", run: () => moveBy(-1) },
  { key: ".", does: "Pause or resume refreshing", run: togglePause },
  { key: "?", does: "Show this list", run: showShortcuts },
];

let lastKey = "";

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || !(target instanceof HTMLElement)) return;
  if (target.closest("dialog[open]")) return;
  if (target.matches("input, select")) {
    if (key === "ArrowDown" && target.matches("[type=search]")) moveBy(1);
    return;
  }
  const section = lastKey === "g" && SECTIONS.find((section) => section.key === key);
  const run = section ? () => go(section.path) : SHORTCUTS.find((it) => it.key === key)?.run;
  lastKey = key;
  if (!run) return;
  event.preventDefault();
  run();
}

function search() {
  const box = () =>
    /** @type {HTMLInputElement | null} */ (document.querySelector("[type=search]"));
  if (!box()) go("/apps");
  box()?.focus();
  box()?.select();
}

/** @param {number} step */
function moveBy(step) {
  const rows = [...document.querySelectorAll("main tbody tr, main .entry")];
  const place = rows.findIndex((row) => row.contains(document.activeElement));
  const row = rows[Math.max(place + step, 0)];
  const stop = row?.querySelector("a") ?? row;
  if (stop instanceof HTMLElement) stop.focus();
}

export function shortcutsDialog() {
  const line = (/** @type {string[]} */ keys, /** @type {string} */ does) =>
    h(
      "div.shortcut",
      h("dt", does),
      h(
        "dd",
        keys.map((key) => h("kbd", key)),
      ),
    );
  return dialog(
    "shortcuts",
    "Keyboard shortcuts",
    h(
      "dl",
      SHORTCUTS.map(({ key, does }) => line([key], does)),
      SECTIONS.map(({ key, name }) => line(["g", key], `Go to ${name}`)),
    ),
    h("form.buttons", { method: "dialog" }, h("button.button", "Close")),
  );
}
