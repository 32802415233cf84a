// What apps reserved, against what they used.

import { h } from "../dom.js";
import { cpuTime, memoryTime, percent, resource, share } from "../format.js";
import { bar } from "./layout.js";

/** @import { Cost, Spend } from "../shapes.js" */

/** Using less of a reservation than this is marked. */
const WASTEFUL = 0.25;

/**
 * @param {string} label
 * @param {keyof Spend} field
 * @param {(amount: number) => string} format
 */
function spend(label, field, format) {
  return (/** @type {Pick<Cost, "reserved" | "used">} */ { reserved, used }) => {
    const fraction = used && share(used[field], reserved[field]);
    return h(
      "div.gauge",
      { title: used && `Used ${format(used[field])}` },
      h("span", format(reserved[field])),
      h("span.share", fraction === null ? "use unknown" : `${percent(fraction)} used`),
      fraction !== null && bar(`${label} used`, fraction, fraction < WASTEFUL ? "warn" : ""),
    );
  };
}

export const memorySpend = spend("Memory-time", "memory_mb_seconds", memoryTime);
export const cpuSpend = spend("CPU-time", "vcore_seconds", cpuTime);

/** @param {Cost} cost */
export function suggestedSize({ suggestion }) {
  if (!suggestion) return null;
  const { suggested, current, rule } = suggestion;
  return h(
    "div",
    { title: rule },
    resource(suggested),
    h("div.detail", `from ${resource(current)}`),
  );
}
