/** Modal dialogs. While one is open, no shortcut fires. */

/** @import { Child } from "../dom.js" */
import { createButton, createElement, createForm } from "../dom.js";

/**
 * Open a dialog, and resolve to the value that it closes with; null if it is dismissed.
 * @template T
 * @param {string} title
 * @param {(close: (value: T | null) => void) => Child[]} createContent
 * @returns {Promise<T | null>}
 */
export function openDialog(title, createContent, className = "") {
  return new Promise((resolve) => {
    const close = (/** @type {T | null} */ value) => {
      dialog.close();
      dialog.remove();
      resolve(value);
    };
    const dialog = createElement(
      "dialog",
      { class: className, "aria-label": title },
      createElement("h2", {}, title),
      ...createContent(close),
    );
    dialog.addEventListener("cancel", () => close(null));
    document.body.append(dialog);
    dialog.showModal();
  });
}

/**
 * Ask for one of `choices`. Cancel has the focus, so a stray Enter changes nothing.
 * @param {string} title
 * @param {string} text
 * @param {Record<string, string>} choices The text of each; the last one is emphasised.
 * @returns {Promise<string | null>}
 */
export function askChoice(title, text, choices) {
  return openDialog(title, (close) => [
    createElement("p", {}, text),
    createElement(
      "div",
      "actions",
      createButton({ autofocus: true }, () => close(null), "Cancel"),
      ...Object.entries(choices).map(([value, name], index, { length }) =>
        createButton(index === length - 1 ? "primary" : "", () => close(value), name),
      ),
    ),
  ]);
}

/**
 * @param {string} title
 * @param {string} text
 * @param {string} actionName
 */
export async function askConfirmation(title, text, actionName) {
  return (await askChoice(title, text, { confirm: actionName })) !== null;
}

/**
 * @param {string} title
 * @param {string} text
 * @param {string} value
 * @param {string} actionName
 * @returns {Promise<string | null>}
 */
export function askText(title, text, value, actionName) {
  const input = createElement("input", { value, required: true, "aria-label": title });
  input.addEventListener("focus", () => input.select(), { once: true });
  return openDialog(title, (close) => [
    createForm(
      {},
      () => close(input.value.trim()),
      createElement("p", {}, text),
      input,
      createElement(
        "div",
        "actions",
        createButton("", () => close(null), "Cancel"),
        createElement("button", "primary", actionName),
      ),
    ),
  ]);
}
