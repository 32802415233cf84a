// Cards, tables, and the small things that go in them.

import { appAddress } from "../address.js";
import { h } from "../dom.js";
import { ago, moment, percent, share } from "../format.js";

/** @import { Child } from "../dom.js" */
/** @import { App } from "../shapes.js" */

export const NONE = h("span.faint", "–");

/**
 * @param {string} title
 * @param {Child} aside
 * @param {...Child} body
 */
export function card(title, aside, ...body) {
  const id = title.toLowerCase().replaceAll(" ", "-");
  return h(
    "section.card",
    { id, "aria-label": title },
    h("div.card-top", h("h2", title), h("div.aside", aside)),
    body,
  );
}

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child} cell
 * @property {string} [class] `number` aligns right, `wide` takes the room that is left, and
 *   `minor` is left out on a narrow screen.
 */

/**
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => string} keyOf
 * @param {Column<Row>[]} columns
 */
export function table(rows, keyOf, columns) {
  const titles = columns.map((it) => h("th", { class: it.class, scope: "col" }, it.title));
  const line = (/** @type {Row} */ row) =>
    h(
      "tr",
      { key: keyOf(row), tabindex: -1 },
      columns.map((it) => h("td", { class: it.class }, it.cell(row))),
    );
  return h("div.scroller", h("table", h("thead", h("tr", titles)), h("tbody", rows.map(line))));
}

/**
 * @param {Child} main
 * @param {Child} detail
 */
export const twoLines = (main, detail) => [h("div.clip", main), h("div.clip.detail", detail)];

/** @param {App} app */
export const appLink = ({ id, name }) =>
  h("a.name", { href: appAddress(id), title: `${name}\n${id}` }, name || id);

/** @param {App} app */
export const appName = (app) => twoLines(appLink(app), h("code", app.id));

/** @param {number | null} time */
export function when(time) {
  if (time === null) return NONE;
  return h("time", { datetime: new Date(time).toISOString(), title: moment(time) }, ago(time));
}

/**
 * @param {string} label
 * @param {number} fraction
 * @param {string} [tone]
 */
export function bar(label, fraction, tone) {
  const filled = Math.min(fraction, 1);
  return h("div.bar", {
    class: tone,
    role: "meter",
    "aria-label": label,
    "aria-valuenow": Math.round(filled * 100),
    "--filled": filled,
  });
}

const NEARLY_FULL = 0.9;

/**
 * How much of something is in use, as figures above a bar.
 * @param {string} label
 * @param {number} used
 * @param {number} all
 * @param {(amount: number) => string} format
 */
export function gauge(label, used, all, format) {
  const fraction = share(used, all);
  return h(
    "div.gauge",
    h("span.label", label),
    h("span", format(used), h("span.faint", ` of ${format(all)}`)),
    h("span.share", percent(fraction)),
    bar(label, fraction, fraction >= NEARLY_FULL ? "warn" : ""),
  );
}

/**
 * Those without a value are left out.
 * @param {[string, Child][]} pairs
 */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value || value === 0);
  return h(
    "dl.facts",
    known.map(([name, value]) => h("div", { key: name }, h("dt", name), h("dd", value))),
  );
}

/** @param {string[]} texts */
export const tags = (texts) => texts.map((text) => h("span.tag", text));
