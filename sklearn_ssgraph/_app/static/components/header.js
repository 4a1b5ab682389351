/** The bar with the counts, the accuracy, and whether everything is saved. */

/** @import { Store } from "../data/store.js" */
/** @import { Editor } from "../editor.js" */
import { createButton, createElement, createRenderer } from "../dom.js";
import { formatCount, formatInterval, formatLowerBound } from "../format.js";
import { formatNumber } from "../format.js";
import { askConfirmation } from "./dialog.js";
import { showHelp } from "./help.js";
import { createIcon } from "./icons.js";
import { createActivityIndicator } from "./placeholder.js";
import { retryThumbnails } from "./thumbnail.js";
import { showError } from "./toast.js";

const REMEDIES = {
  offline: "Run ssgraph serve again, and open the address that it prints.",
  restarted: "Open the address that it printed, and this tab reconnects too.",
  failing: "Retrying.",
};

/**
 * @param {Store} store
 * @param {Editor | null} editor
 */
export function createHeader(store, editor) {
  const counts = createElement("span", "counts");
  const accuracy = createElement("span", "accuracy");
  /** @type {string[]} */
  let shownErrors = [];
  store.subscribe(() => {
    const { nLabeled, nImages } = store.summary;
    counts.textContent = `${formatNumber(nLabeled)} of ${formatNumber(nImages)} labeled`;
    accuracy.textContent = describeAccuracy(store);
    accuracy.classList.toggle("certified", Boolean(store.auditState.certificate));
    for (const error of store.status.errors) {
      if (!shownErrors.includes(error)) showError(error);
    }
    shownErrors = store.status.errors;
  });
  return createElement(
    "header",
    "top-bar",
    createElement("strong", "title", store.summary.title),
    counts,
    accuracy,
    createActivityIndicator(store),
    editor ? createSaveStatus(store, editor) : createElement("span", {}, "Read-only"),
    editor &&
      createButton(
        { class: "quiet", "aria-label": "Undo", title: "Undo (Ctrl Z)" },
        () => editor.undo(),
        createIcon("undo"),
      ),
    createButton(
      { class: "quiet", "aria-label": "Keys", title: "Keys (?)" },
      () => showHelp(store.isReadOnly),
      createIcon("help"),
    ),
    editor && createConnectionBanner(store, editor),
  );
}

/**
 * Describe the accuracy by its interval: a single number would claim too much.
 * @param {Store} store
 */
function describeAccuracy({ summary: { estimate }, auditState: { certificate } }) {
  if (certificate) {
    return `Certified: at least ${formatLowerBound(1 - certificate.maxError, 1)} correct`;
  }
  return estimate ? `Estimated accuracy ${formatInterval(estimate)}` : "";
}

/**
 * @param {Store} store
 * @param {Editor} editor
 */
function createSaveStatus(store, { synchronizer }) {
  const element = createElement("span", "save-status");
  store.subscribe(() => {
    const { outbox, connectionError } = synchronizer;
    const text = connectionError ? `${outbox.nDecisions} unsaved` : "Saving…";
    element.textContent = outbox.entries.length ? text : "Saved";
    element.classList.toggle("unsaved", outbox.entries.length > 0);
  });
  return element;
}

/**
 * @param {Store} store
 * @param {Editor} editor
 */
function createConnectionBanner(store, { synchronizer }) {
  const element = createElement("div", { class: "connection", role: "alert" });
  async function discardDecisions() {
    const title = `Discard ${formatCount(synchronizer.outbox.nDecisions, "decision")}?`;
    const text = "The decisions that were saved are not affected.";
    if (await askConfirmation(title, text, "Discard")) synchronizer.discardDecisions();
  }
  const render = createRenderer(element, () => {
    const { connectionError: error, outbox } = synchronizer;
    if (!error) return [];
    const state = outbox.nDecisions
      ? `This browser keeps ${formatCount(outbox.nDecisions, "unsaved decision")}.`
      : "Everything so far is saved.";
    return [
      createElement(
        "span",
        {},
        createElement("strong", {}, error.message),
        ` ${state} ${REMEDIES[error.reason]}`,
      ),
      outbox.nDecisions > 0 && createButton("quiet", discardDecisions, "Discard"),
    ];
  });
  let wasDisconnected = false;
  store.subscribe(() => {
    const { connectionError, outbox } = synchronizer;
    render([connectionError?.message, outbox.nDecisions]);
    if (wasDisconnected && !connectionError) retryThumbnails();
    wasDisconnected = Boolean(connectionError);
  });
  return element;
}
