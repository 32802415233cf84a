// What stands in for content, or above it: loading, nothing, trouble.

import { Refusal } from "../api.js";
import { h } from "../dom.js";
import { icon } from "./icon.js";

/** @import { Child } from "../dom.js" */

/**
 * @param {import("./badge.js").Tone} tone
 * @param {string} title
 * @param {...Child} body
 */
export function notice(tone, title, ...body) {
  const picture = icon(tone === "bad" || tone === "warn" ? "warning" : "info");
  return h(
    "div.notice",
    { class: tone },
    picture,
    h("div", h("strong", title), h("div.prose", body)),
  );
}

/**
 * @param {import("./icon.js").IconName} picture
 * @param {string} title
 * @param {...Child} hint
 */
export function empty(picture, title, ...hint) {
  return h("div.empty", icon(picture), h("strong", title), h("div", hint));
}

/** @param {string[] | undefined} names */
export function missing(names) {
  if (!names?.length) return null;
  const consequence = "What is shown of it is the last known, or left out.";
  return notice("warn", `No answer from ${names.join(", ")}`, consequence);
}

/**
 * Shows data that may be yet to come. The shell says when the router is away.
 * @template T
 * @param {import("../live.js").Watched<T>} watched
 * @param {(data: T) => Child} show
 */
export function loaded({ data, error, outdated }, show) {
  const refusal = error instanceof Refusal && error.message;
  const busy = { "aria-busy": outdated && "true" };
  if (data !== undefined) {
    return h(
      "div.loaded",
      busy,
      refusal && notice("warn", "This is out of date", refusal),
      show(data),
    );
  }
  if (error)
    return empty("warning", "This could not be loaded", refusal || "The router did not answer.");
  return h("div.loading", { role: "status", "aria-label": "Loading" }, h("i"), h("i"), h("i"));
}
