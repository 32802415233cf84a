// Numbers, sizes and times, as people read them.

/** @import { Resource } from "./shapes.js" */

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const moments = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });
const clocks = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const days = new Intl.DateTimeFormat(undefined, { dateStyle: "full" });

export const count = whole.format;
export const moment = moments.format;
export const clock = clocks.format;
export const day = days.format;

/** @param {number} amount */
const figure = (amount) => (amount >= 100 ? whole : rough).format(amount);

/**
 * @param {number} amount
 * @param {string} noun
 */
export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {number} amount */
export function bytes(amount) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(amount, 1)) / 10), units.length - 1);
  return `${figure(amount / 1024 ** power)} ${units[power]}`;
}

/** @param {number} mebibytes */
export const memory = (mebibytes) => (mebibytes ? bytes(mebibytes * 1024 ** 2) : "0");

/** @param {Resource} size */
export function resource({ memory_mb, vcores, named = {} }) {
  const others = Object.entries(named).map(([name, amount]) => `${count(amount)} ${name}`);
  return [memory(memory_mb), plural(vcores, "vcore"), ...others].join(" · ");
}

/**
 * @param {number} part
 * @param {number} all
 */
export const share = (part, all) => (all > 0 ? part / all : 0);

/** @param {number} fraction */
export const percent = (fraction) => `${count(fraction * 100)}%`;

/** @type {[string, number][]} */
const SPANS = [
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
];

/**
 * @param {number} milliseconds
 * @param {number} [most] How many units to give.
 */
export function duration(milliseconds, most = 2) {
  let left = Math.max(0, Math.floor(milliseconds / 1000));
  const parts = [];
  for (const [unit, seconds] of SPANS) {
    if (left >= seconds || parts.length > 0) parts.push(`${Math.floor(left / seconds)}${unit}`);
    left %= seconds;
  }
  return parts.slice(0, most).join(" ") || "0s";
}

/** @param {number} time */
export function ago(time) {
  const since = Date.now() - time;
  return since < 5000 ? "just now" : `${duration(since, 1)} ago`;
}

/** @param {number} mebibyteSeconds */
export const memoryTime = (mebibyteSeconds) => hours(mebibyteSeconds / 1024, "GiB");

/** @param {number} vcoreSeconds */
export const cpuTime = (vcoreSeconds) => hours(vcoreSeconds, "vcore");

/**
 * @param {number} seconds
 * @param {string} unit
 */
function hours(seconds, unit) {
  const amount = Math.round(seconds / 3.6) / 1000;
  return `${figure(amount)} ${unit}·h`;
}

/**
 * `NEW_SAVING` and `group-mapping` as "New saving" and "Group mapping".
 * @param {string} name
 */
export function words(name) {
  const spaced = name.replaceAll(/[-_]/g, " ").toLowerCase();
  return spaced.charAt(0).toUpperCase() + spaced.slice(1);
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} amount
 */
export const sum = (items, amount) => items.reduce((total, item) => total + amount(item), 0);
