// States, in words and in colour.

import { h } from "../dom.js";
import { words } from "../format.js";

/** @typedef {"good" | "busy" | "warn" | "bad" | "quiet"} Tone */

export const WAITING = ["NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED"];

/** @type {[Tone, string[]][]} */
const TONES = [
  ["good", ["SUCCEEDED", "HEALTHY"]],
  ["busy", ["RUNNING", "LAUNCHED", "FINISHING"]],
  ["warn", ["WAITING", "SCHEDULED", "DEGRADED", "FULL", "DRAINING", "DRAINED", "EVACUATED"]],
  ["warn", ["DECOMMISSIONING", "STOPPED"]],
  ["bad", ["FAILED", "LOST", "UNREACHABLE", "STALLED", "UNHEALTHY"]],
];

/**
 * @param {string} state
 * @returns {Tone}
 */
export const toneOf = (state) => TONES.find(([, states]) => states.includes(state))?.[0] ?? "quiet";

/**
 * @param {string} state
 * @param {Tone} [tone]
 */
export const badge = (state, tone = toneOf(state)) =>
  h("span.badge", { class: tone }, words(state));

/**
 * For a subcluster or a node, which is well when it runs.
 * @param {string} state
 */
export const healthBadge = (state) => badge(state, state === "RUNNING" ? "good" : toneOf(state));

/**
 * An app that has finished is shown by its own verdict.
 * @param {import("../shapes.js").App} app
 */
export function appBadge({ state, final_status }) {
  if (WAITING.includes(state)) return badge("WAITING");
  return badge(state === "FINISHED" && final_status !== "UNDEFINED" ? final_status : state);
}
