// Controls that change the page's address, and through that what it shows.

import { filtered, go, here, param, params } from "../address.js";
import { subclusters } from "../api.js";
import { h } from "../dom.js";
import { count, words } from "../format.js";
import { icon } from "./icon.js";
import { empty } from "./notice.js";

export const PAGE_SIZE = 50;

/** @param {Event} event */
export const chosen = (event) => /** @type {HTMLInputElement} */ (event.target).value;

/** @param {string} hint */
export function searchBox(hint) {
  const oninput = (/** @type {Event} */ event) =>
    go(filtered({ q: chosen(event) }), { replace: true });
  const text = { placeholder: hint, "aria-label": hint, spellcheck: "false", autocomplete: "off" };
  return h(
    "label.search",
    icon("search"),
    h("input", { type: "search", value: param("q"), oninput, ...text }),
    h("kbd", "/"),
  );
}

/**
 * @param {string} name
 * @param {string} label
 * @param {[value: string, text: string][]} options
 */
export function menu(name, label, options) {
  const value = param(name);
  const all = options.some(([known]) => known === value) ? options : [...options, [value, value]];
  const onchange = (/** @type {Event} */ event) => go(filtered({ [name]: chosen(event) }));
  return h(
    "select",
    { value, onchange, "aria-label": label },
    all.map(([value, text]) => h("option", { value }, text)),
  );
}

export function subclusterMenu() {
  /** @type {[string, string][]} */
  const names = subclusters().data?.map(({ name }) => [name, name]) ?? [];
  return menu("subcluster", "Subcluster", [["", "All subclusters"], ...names]);
}

/**
 * @param {string} name
 * @param {string} label
 * @param {[value: string, text: string, amount?: number][]} options
 */
export function tabs(name, label, options) {
  const tab = (/** @type {(typeof options)[number]} */ [value, text, amount]) =>
    h(
      "a",
      {
        key: text,
        href: filtered({ [name]: value }),
        "aria-current": param(name) === value && "true",
      },
      text,
      amount !== undefined && h("span.amount", ` ${count(amount)}`),
    );
  return h("nav.tabs", { "aria-label": label }, options.map(tab));
}

/**
 * Filters that were set by following a link, each of which can be taken off.
 * @param {...string} names
 */
export function chips(...names) {
  const chip = (/** @type {string} */ name) =>
    h(
      "a.chip",
      { href: filtered({ [name]: null }), title: "Remove this filter" },
      h("span.faint", words(name)),
      h("span.clip", param(name)),
      icon("close"),
    );
  return names.map((name) => param(name) && chip(name));
}

/** @param {string} things */
export function noMatch(things) {
  return empty(
    "search",
    `No ${things} match`,
    h("a", { href: location.pathname }, "Clear the filters"),
  );
}

/** The address holds where each earlier page ended, so that there is a way back. */
export const pageStart = () => params("after").at(-1);

/**
 * @param {number} shown
 * @param {number} total
 * @param {string | null} next
 */
export function pager(shown, total, next) {
  const trail = params("after");
  if (trail.length === 0 && !next) return null;
  const before = trail.length * PAGE_SIZE;
  const step = (/** @type {string} */ text, /** @type {string[] | false} */ after) =>
    after
      ? h("a.button", { href: here({ after }) }, text)
      : h("a.button", { role: "link", "aria-disabled": "true", tabindex: -1 }, text);
  return h(
    "nav.pager",
    { "aria-label": "Pages of this list" },
    h("span", shown > 0 && `${count(before + 1)}–${count(before + shown)} of ${count(total)}`),
    step("Previous", trail.length > 0 && trail.slice(0, -1)),
    step("Next", next !== null && [...trail, next]),
  );
}
