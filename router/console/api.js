// Calls to the router that served this page.

import { withQuery } from "./address.js";
import { watch } from "./live.js";

/** @import { Query } from "./address.js" */
/** @import { Answers } from "./shapes.js" */

const PATIENCE_MS = 20_000;
const TOKEN = "admin-token";

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** It lasts as long as the browser's tab. */
export const adminToken = {
  get: () => sessionStorage.getItem(TOKEN),
  /** @param {string} token */
  set: (token) => sessionStorage.setItem(TOKEN, token),
  forget: () => sessionStorage.removeItem(TOKEN),
};

/**
 * @param {string[]} path
 * @param {Query} [query]
 */
export function route(path, query = {}) {
  return withQuery(`/api/v1/${path.map(encodeURIComponent).join("/")}`, query);
}

/**
 * Throws a `Refusal` if the router says no, and another error if it says nothing.
 * @param {string} url
 * @param {RequestInit} [options]
 */
export async function call(url, options = {}) {
  const signals = [AbortSignal.timeout(PATIENCE_MS), options.signal ?? []].flat();
  const reply = await fetch(url, { ...options, signal: AbortSignal.any(signals) });
  if (reply.ok) return reply;
  // A gateway in front of a router that is away does not answer in JSON.
  throw new Refusal(reply.status, (await reply.json()).error);
}

/**
 * A header carries bytes, which the router reads as UTF-8.
 * @param {string} text
 */
export const asHeader = (text) => String.fromCharCode(...new TextEncoder().encode(text));

/** @returns {Record<string, string>} */
export function asAdministrator() {
  const token = adminToken.get();
  return token ? { authorization: `Bearer ${asHeader(token)}` } : {};
}

/**
 * The latest answer of a route, which is asked again for as long as a page shows it.
 * @template {keyof Answers} Name
 * @param {Name} name
 * @param {string} url
 * @param {Record<string, string>} [headers]
 * @returns {import("./live.js").Watched<Answers[Name]>}
 */
export function follow(name, url, headers = {}) {
  const ask = async (/** @type {AbortSignal} */ signal) =>
    (await call(url, { signal, headers })).json();
  return watch(name, JSON.stringify([url, headers]), ask);
}

export const subclusters = () => follow("subclusters", route(["subclusters"]));
