/** What a view shows instead of images: progress, an empty result or an error. */

/** @import { Store } from "../data/store.js" */
import { createButton, createElement } from "../dom.js";
import { formatNumber } from "../format.js";

/** @type {Record<string, string>} */
const STAGE_NAMES = {
  scan: "Scanning the directory",
  features: "Computing features",
  model: "Learning",
};

/**
 * @param {string} title
 * @param {string} text
 * @param {() => unknown} [onRetry]
 */
export function createPlaceholder(title, text, onRetry) {
  return createElement(
    "div",
    "placeholder",
    createElement("h2", {}, title),
    createElement("p", {}, text),
    onRetry && createButton("", onRetry, "Try again"),
  );
}

/**
 * Return an element that shows the server's first background activity, if any.
 * @param {Store} store
 * @param {AbortSignal} [signal]
 */
export function createActivityIndicator(store, signal) {
  const text = createElement("span");
  const progress = createElement("progress", { "aria-label": "Progress" });
  const element = createElement("div", "activity", text, progress);
  store.subscribe(() => {
    const [activity] = store.status.activities;
    element.classList.toggle("idle", !activity);
    if (!activity) return;
    const { stage, nDone, nTotal } = activity;
    const counts = nTotal ? `: ${formatNumber(nDone)} of ${formatNumber(nTotal)}` : "…";
    text.textContent = STAGE_NAMES[stage] + counts;
    progress.hidden = !nTotal;
    progress.value = nTotal && nDone / nTotal;
  }, signal);
  return element;
}

/**
 * Show progress in `element` until there is a model, and then that `title` is loading.
 * @param {Store} store
 * @param {HTMLElement} element
 * @param {string} title
 * @param {AbortSignal} signal
 * @param {string} [skipText] The text of a button that ends the wait.
 */
export async function waitForModel(store, element, title, signal, skipText) {
  if (!store.summary.modelVersion && !store.isReadOnly) {
    const heading = createElement("h2");
    const text = createElement("p");
    const placeholder = createElement("div", "placeholder", heading, text);
    store.subscribe(() => {
      const [error] = store.status.errors;
      heading.textContent = error ? "There is no model" : "Looking at your images";
      text.textContent = error
        ? `${error} To try again, press Rescan on the Overview.`
        : "This screen opens as soon as the first features are ready. The first run " +
          "also downloads the model. Meanwhile you can name the classes.";
    }, signal);
    let isSkipped = false;
    const skip = () => {
      isSkipped = true;
      store.notify();
    };
    placeholder.append(createActivityIndicator(store, signal));
    if (skipText) placeholder.append(createButton("", skip, skipText));
    element.replaceChildren(placeholder);
    await store.waitUntil(() => store.summary.modelVersion || isSkipped, signal);
  }
  const placeholder = createPlaceholder(title, "You can leave and come back.");
  placeholder.classList.add("loading");
  element.replaceChildren(placeholder);
}
