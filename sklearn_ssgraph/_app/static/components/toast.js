/** Messages that float above the page, and so move nothing. */

import { createButton, createElement } from "../dom.js";
import { createIcon } from "./icons.js";

const MIN_MESSAGE_DURATION_MS = 3500;
const READING_MS_PER_CHARACTER = 60;
const container = createElement("div", { class: "toasts", "aria-live": "polite" });

/** @param {string} text It replaces the previous message, and disappears by itself. */
export function showMessage(text) {
  container.querySelector(".toast:not(.error)")?.remove();
  const toast = createElement("div", "toast", text);
  appendToast(toast);
  const readingMs = READING_MS_PER_CHARACTER * text.length;
  setTimeout(() => toast.remove(), Math.max(readingMs, MIN_MESSAGE_DURATION_MS));
}

/** @param {string} text It stays until the user dismisses it. */
export function showError(text) {
  if ([...container.children].some((toast) => toast.textContent === text)) return;
  const attributes = { class: "quiet", "aria-label": "Dismiss" };
  const dismiss = createButton(attributes, () => toast.remove(), createIcon("close"));
  const toast = createElement("div", "toast error", text, dismiss);
  appendToast(toast);
}

/** @param {HTMLElement} toast */
function appendToast(toast) {
  if (!container.isConnected) document.body.append(container);
  container.append(toast);
}
