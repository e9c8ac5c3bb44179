// The study page. `geoxai` is what Dash's components and clientside callbacks reach it by.
import "./tabs.js";
import "./charts.js";
import "./controls.js";
import "./downloads.js";
import "./share.js";
import "./tracing.js";
import "./what_if.js";
import { chosen } from "./choices.js";
import { one } from "./dom.js";
import { Fragment } from "./fragments.js";
import { bounds, fit, locate } from "./map/camera.js";
import * as map from "./map/map.js";
import * as parts from "./parts.js";
import { request } from "./requests.js";
import * as view from "./view.js";

/** Browsers would fetch the icon again whenever the address changes, which is at every click. */
async function keepIcon() {
  const link = /** @type {HTMLLinkElement} */ (one("link[rel=icon]"));
  link.href = URL.createObjectURL(await (await request(link.href)).blob());
}

/** @param {Setup} setup */
async function start(setup) {
  keepIcon().catch(() => {}); // it then stays as it is
  await map.start(setup.tiles);
  // Dash takes no new props while it runs the callback that calls this.
  setTimeout(() => {
    parts.start(setup.parts);
    view.start(setup.defaults);
  });
}

const geoxai = {
  Fragment,
  start,
  hooks: { callback_resolved: parts.callbackResolved },
  view: { get: view.get, set: view.set, arrived: parts.arrived, chosen },
  map: { bounds, fit, locate },
};
Object.assign(window, { geoxai });
