// All that a page shows follows from its address, so that any view can be shared as a link.

import { redraw } from "./live.js";

/** @typedef {Record<string, string | number | string[] | null | undefined>} Query */

/** @param {string} name */
export const param = (name) => new URLSearchParams(location.search).get(name) ?? "";

/** @param {string} name */
export const params = (name) => new URLSearchParams(location.search).getAll(name);

/**
 * Empty values are left out.
 * @param {string} path
 * @param {Query} query
 * @param {string} [start] A query to change.
 */
export function withQuery(path, query, start = "") {
  const search = new URLSearchParams(start);
  for (const [name, value] of Object.entries(query)) {
    search.delete(name);
    for (const one of [value ?? []].flat()) if (one !== "") search.append(name, String(one));
  }
  return search.size > 0 ? `${path}?${search}` : path;
}

/**
 * This page, with some parameters changed.
 * @param {Query} changes
 */
export const here = (changes) => withQuery(location.pathname, changes, location.search);

/**
 * The same, from the first page of its list.
 * @param {Query} changes
 */
export const filtered = (changes) => here({ after: null, ...changes });

/** @param {string} id */
export const appAddress = (id) => `/apps/${encodeURIComponent(id)}`;

/**
 * @param {string} address
 * @param {{ replace?: boolean }} [how]
 */
export function go(address, { replace = false } = {}) {
  const from = location.pathname;
  if (replace) history.replaceState(null, "", address);
  else history.pushState(null, "", address);
  redraw();
  if (location.pathname !== from) {
    scrollTo(0, 0);
    document.querySelector("h1")?.focus();
  }
  if (location.hash) document.getElementById(location.hash.slice(1))?.scrollIntoView();
}
