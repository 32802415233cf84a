// Killing an app, after a question.

import { adminToken, asAdministrator, asHeader, call, Refusal, route } from "../api.js";
import { h } from "../dom.js";
import { redraw, refreshNow } from "../live.js";
import { closeDialog, dialog, openDialog, typed } from "../parts/dialog.js";
import { icon } from "../parts/icon.js";

/** @import { App } from "../shapes.js" */

const NAME = "user";
let complaint = "";

/** @param {App} app */
export function killButton(app) {
  const onclick = () => {
    complaint = "";
    redraw();
    openDialog("kill");
  };
  const name = { name: NAME, required: true, autocomplete: "username" };
  const form = h(
    "form",
    { onsubmit: (/** @type {Event} */ event) => kill(app, typed(event, NAME)) },
    h(
      "p.prose",
      h("strong", app.name),
      `, which ${app.user} submitted, will stop with all its containers.`,
    ),
    adminToken.get()
      ? h("p", "You are acting with the admin token.")
      : h("label.field", "Your user name", h("input", name)),
    h("p.complaint.prose", { role: "alert" }, complaint),
    h(
      "div.buttons",
      h("button.button", { type: "button", onclick: () => closeDialog("kill") }, "Cancel"),
      h("button.button.danger", "Kill the app"),
    ),
  );
  return [
    h("button.button", { onclick }, icon("close"), "Kill"),
    dialog("kill", "Kill this app?", form),
  ];
}

/**
 * @param {App} app
 * @param {string} user
 */
async function kill({ id }, user) {
  const headers = { "x-creel-user": asHeader(user), ...asAdministrator() };
  try {
    await call(route(["apps", id, "kill"]), { method: "POST", headers });
    closeDialog("kill");
    refreshNow();
  } catch (error) {
    const isRefusal = error instanceof Refusal;
    if (isRefusal && error.status === 401) adminToken.forget();
    complaint = isRefusal ? error.message : "The router did not answer, so the app may still run.";
    redraw();
  }
}
