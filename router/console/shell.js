// What surrounds every page: navigation, the federation's health, and whether the router answers.

import { withQuery } from "./address.js";
import { Refusal, subclusters } from "./api.js";
import { h } from "./dom.js";
import { clock, words } from "./format.js";
import { shortcutsDialog, showShortcuts } from "./keys.js";
import { isPaused, redraw, togglePause } from "./live.js";
import { toneOf } from "./parts/badge.js";
import { icon } from "./parts/icon.js";
import { notice } from "./parts/notice.js";
import { SECTIONS } from "./sections.js";

/** @import { Page } from "./sections.js" */
/** @import { IconName } from "./parts/icon.js" */

const THEME = "theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** @param {Page} page */
export function shell({ title, status, lead, actions, body }) {
  const { data, error, heard } = subclusters();
  const isAway = Boolean(error) && !(error instanceof Refusal);
  document.documentElement.style.colorScheme = localStorage.getItem(THEME) ?? "";
  const heading = h("div.heading", h("h1", { tabindex: -1 }, title), status);
  return [
    h("a.skip.button", { href: "#", onclick: skipToContent }, "Skip to content"),
    h(
      "header.side",
      h("a.brand", { href: "/" }, h("img", { src: "/console/icon.svg", alt: "" }), "Creel"),
      h("nav.sections", { "aria-label": "Pages" }, SECTIONS.map(sectionLink)),
      h("nav.members", { "aria-label": "Subclusters" }, h("h2", "Subclusters"), data?.map(member)),
      tools(isAway),
    ),
    h(
      "main",
      { key: location.pathname, class: isAway && "away" },
      h("div.alerts", { role: "alert" }, isAway && routerAway(heard)),
      h("div.top", h("div", heading, h("p.lead", lead)), h("div.actions", actions)),
      body,
    ),
    shortcutsDialog(),
  ];
}

/** @param {Event} event */
function skipToContent(event) {
  event.preventDefault();
  document.querySelector("h1")?.focus();
}

/** @param {(typeof SECTIONS)[number]} section */
function sectionLink({ path, name, icon: picture }) {
  const isOpen = location.pathname === path || location.pathname.startsWith(`${path}/`);
  return h("a", { href: path, "aria-current": isOpen && "page" }, icon(picture), name);
}

/** @param {import("./shapes.js").Subcluster} subcluster */
function member({ name, state }) {
  return h(
    "a",
    { key: name, href: withQuery("/apps", { subcluster: name }) },
    h("span.dot", { class: state === "RUNNING" ? "good" : toneOf(state) }),
    h("span.clip", name),
    state !== "RUNNING" && h("small", words(state)),
  );
}

/** @param {number | undefined} heard */
function routerAway(heard) {
  const shown = heard ? `This is what it last said, at ${clock(heard)}. ` : "";
  const next = isPaused() ? "Resume refreshing to try again." : "The console keeps trying.";
  return notice("bad", "The router is not answering", shown + next);
}

/** @param {boolean} isAway */
function tools(isAway) {
  const [tone, state] = isPaused()
    ? ["quiet", "Paused"]
    : isAway
      ? ["bad", "Away"]
      : ["good", "Live"];
  const title = isPaused() ? "Resume refreshing" : "Pause refreshing";
  return h(
    "div.tools",
    h("button.pulse", { onclick: togglePause, title }, h("span.dot", { class: tone }), state),
    tool("theme", "Switch between light and dark", switchTheme),
    tool("keyboard", "Keyboard shortcuts", showShortcuts),
  );
}

/**
 * @param {IconName} picture
 * @param {string} name
 * @param {() => void} onclick
 */
function tool(picture, name, onclick) {
  return h("button.tool", { onclick, title: name, "aria-label": name }, icon(picture));
}

/** Switching back to the system's choice follows the system again. */
function switchTheme() {
  const system = systemIsDark.matches ? "dark" : "light";
  const next = (localStorage.getItem(THEME) ?? system) === "dark" ? "light" : "dark";
  if (next === system) localStorage.removeItem(THEME);
  else localStorage.setItem(THEME, next);
  redraw();
}
