import { h } from "../dom.js";

/**
 * @param {string} id
 * @param {string} title
 * @param {...import("../dom.js").Child} body
 */
export function dialog(id, title, ...body) {
  return h("dialog", { id, "aria-label": title }, h("h2", title), body);
}

/** @param {string} id */
const find = (id) => /** @type {HTMLDialogElement | null} */ (document.getElementById(id));

/** @param {string} id */
export const openDialog = (id) => find(id)?.showModal();

/** @param {string} id */
export const closeDialog = (id) => find(id)?.close();

/**
 * Stops a form from being sent, and gives what was typed in one of its fields.
 * @param {Event} submission
 * @param {string} name
 */
export function typed(submission, name) {
  submission.preventDefault();
  const form = new FormData(/** @type {HTMLFormElement} */ (submission.target));
  return String(form.get(name) ?? "").trim();
}
