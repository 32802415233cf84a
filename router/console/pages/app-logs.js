// An app's logs: one file of one container at a time, followed as it grows.

import { go, here, param } from "../address.js";
import { call, route } from "../api.js";
import { h } from "../dom.js";
import { bytes } from "../format.js";
import { watch } from "../live.js";
import { chosen } from "../parts/filters.js";
import { icon } from "../parts/icon.js";
import { card } from "../parts/layout.js";
import { empty, loaded, notice } from "../parts/notice.js";
import { readOn } from "../tail.js";

/** @import { AppDetail, ContainerLogs, Logs } from "../shapes.js" */

/** Listing asks every node that the app has used, so a large app's list is kept for a while. */
const LIST_LIFE_PER_CONTAINER_MS = 100;
const LONGEST_LIST_LIFE_MS = 60_000;
/** A reader who is this near the end, in pixels, is following it. */
const NEAR_END = 24;

let firstShown = { container: "", name: "" };

/** @param {AppDetail} app */
export function logsCard(app) {
  const url = route(["apps", app.id, "logs"]);
  /** @type {import("../live.js").Ask<Logs & { until: number }>} */
  const list = async (signal, previous) => {
    if (previous && Date.now() < previous.until) return previous;
    /** @type {Logs} */
    const logs = await (await call(url, { signal })).json();
    const life = Math.min(
      logs.containers.length * LIST_LIFE_PER_CONTAINER_MS,
      LONGEST_LIST_LIFE_MS,
    );
    return { ...logs, until: Date.now() + life };
  };
  return card(
    "Logs",
    null,
    loaded(watch("logs", url, list), (logs) => viewer(app, logs)),
  );
}

/**
 * @param {AppDetail} app
 * @param {Logs} logs
 */
function viewer(app, { containers, unreachable }) {
  const wanted = param("container") || app.attempts.at(-1)?.master_container;
  const source =
    containers.find((it) => it.container === wanted) ??
    (param("container") ? undefined : containers[0]);
  const silent = Object.entries(unreachable).map(([node, cause]) => `${node}: ${cause}`);
  const none = app.finished
    ? "None were written, or they have been removed."
    : "They appear once a container has started.";
  return [
    silent.length > 0 && notice("warn", "Some logs cannot be read", h("pre", silent.join("\n"))),
    containers.length > 0 &&
      h("div.log-tools", containerMenu(containers, source), source && fileTools(source)),
    source
      ? file(source)
      : empty("text", containers.length > 0 ? "That container has no logs here" : "No logs", none),
  ];
}

/**
 * @param {ContainerLogs[]} containers
 * @param {ContainerLogs | undefined} source
 */
function containerMenu(containers, source) {
  const onchange = (/** @type {Event} */ event) =>
    go(here({ container: chosen(event), file: null }), { replace: true });
  return h(
    "select",
    { value: source?.container ?? "", onchange, "aria-label": "Container" },
    containers.map(({ container }) => h("option", { value: container }, container)),
  );
}

/**
 * Unless one is named it is the largest, and stays so when another outgrows it.
 * @param {ContainerLogs} source
 */
function shownFile({ container, files }) {
  const name = param("file") || (firstShown.container === container && firstShown.name);
  const shown =
    files.find((it) => it.name === name) ?? files.toSorted((a, b) => b.bytes - a.bytes)[0];
  if (shown?.bytes && !name) firstShown = { container, name: shown.name };
  return shown;
}

/**
 * @param {ContainerLogs} source
 * @param {string} name
 * @param {number} [offset]
 */
const fileRoute = ({ container, node }, name, offset) =>
  route(["containers", container, "logs", name], { node, offset });

/** @param {ContainerLogs} source */
function fileTools(source) {
  const shown = shownFile(source);
  const tab = (/** @type {ContainerLogs["files"][number]} */ { name, bytes: size }) =>
    h(
      "a",
      {
        key: name,
        href: here({ container: source.container, file: name }),
        "aria-current": name === shown?.name && "true",
      },
      name,
      h("span.amount", ` ${bytes(size)}`),
    );
  const whole = shown && { href: fileRoute(source, shown.name), target: "_blank", rel: "noopener" };
  return [
    h("nav.tabs", { "aria-label": "Log files" }, source.files.map(tab)),
    whole && h("a.button", whole, icon("outward"), "Whole file"),
  ];
}

/** @param {ContainerLogs} source */
function file(source) {
  const shown = shownFile(source);
  if (!shown) return empty("text", "This container has written no file");
  const url = fileRoute(source, shown.name);
  /** @type {import("../live.js").Ask<import("../tail.js").Tail>} */
  const read = (signal, previous) =>
    readOn(previous, shown.bytes, (offset) =>
      call(fileRoute(source, shown.name, offset), { signal }),
    );
  // Under its own name, so that one file's text is never shown as another's.
  return loaded(watch(`log ${url}`, url, read), ({ pieces }) => {
    const start = pieces[0]?.start ?? 0;
    return h(
      "pre.log",
      {
        key: url,
        tabindex: 0,
        role: "log",
        "aria-live": "off",
        "aria-label": shown.name,
        around: keepAtEnd,
      },
      h(
        "span.faint",
        pieces.length === 0 && "This file is empty.",
        start > 0 && `The first ${bytes(start)} are left out.\n`,
      ),
      pieces.map(({ start, text }) => h("span", { key: `from ${start}` }, text)),
    );
  });
}

/**
 * @param {HTMLElement} log
 * @param {() => void} update
 */
function keepAtEnd(log, update) {
  const wasAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < NEAR_END;
  const selection = getSelection();
  const isSelecting = selection?.isCollapsed === false && log.contains(selection.anchorNode);
  update();
  if (wasAtEnd && !isSelecting) log.scrollTop = log.scrollHeight;
}
