/** Offer the corrections that an earlier page left in the browser. */

/** @import { View } from "../app.js" */
/** @import { Correction, Status, StoredCorrections } from "./stored-corrections.js" */
import { askConfirmation } from "../components/dialog.js";
import { createButton, createElement } from "../dom.js";
import { formatCount, formatNumber } from "../format.js";

/** @type {Record<Status, [title: string, explanation: string]>} */
const SECTIONS = {
  pending: [
    "Corrections in labels.csv",
    "The labels of this run do not have them yet.",
  ],
  rejected: [
    "Predictions marked as wrong",
    "A table cannot express these. Find each image in the app, and label it or mark it again.",
  ],
  missing: [
    "Corrections of files that are now missing or skipped",
    "They are not in labels.csv. Restore the files, and run the command again.",
  ],
  superseded: [
    "Corrections of labels that have changed since",
    "labels.csv has the given label of this run, and not the correction.",
  ],
  applied: [
    "Corrections that the given labels settle",
    "labels.csv has those labels too.",
  ],
};

/**
 * @param {StoredCorrections} corrections
 * @returns {View}
 */
export function createCorrectionsView(corrections) {
  return {
    name: "corrections",
    title: "Your corrections",
    section: "In this browser",
    mount({ element }) {
      const statuses = /** @type {Status[]} */ (Object.keys(SECTIONS));
      const lists = statuses.map((status) =>
        createList(
          ...SECTIONS[status],
          corrections.byStatus[status].map((correction) =>
            describeCorrection(correction, corrections.givenLabels),
          ),
          status !== "pending" && status !== "applied",
        ),
      );
      const verdictList = createList(
        "Verdicts on the predictions of the earlier page",
        "A table cannot express these, and a certificate needs a new audit in the app.",
        corrections.verdicts.map(
          ({ path = "An unknown image", isCorrect }) =>
            `${path}: ${isCorrect ? "right" : "wrong"}`,
        ),
        false,
      );
      const details = createElement("section", "card", ...lists, verdictList);
      element.append(createElement("div", "page", createOffer(corrections), details));
    },
  };
}

/** @param {StoredCorrections} corrections */
function createOffer(corrections) {
  const nPending = corrections.byStatus.pending.length;
  function downloadTable() {
    const table = new Blob([corrections.formatTable()], { type: "text/csv" });
    const href = URL.createObjectURL(table);
    createElement("a", { href, download: "labels.csv" }).click();
  }
  async function deleteCorrections() {
    const title = "Delete the corrections from this browser?";
    const text = "All that is listed here goes, and this cannot be undone.";
    if (!(await askConfirmation(title, text, "Delete"))) return;
    corrections.deleteFromBrowser();
    location.reload();
  }
  return createElement(
    "section",
    "card next-step",
    createElement("h1", {}, "This browser holds corrections from an earlier page"),
    createElement(
      "p",
      {},
      `labels.csv has all given labels, with ${formatCount(nPending, "correction")} ` +
        "that this run lacks. Download it, and pass it as --labels to ssgraph serve or " +
        "ssgraph label. The browser keeps all of this until you delete it.",
    ),
    createElement(
      "div",
      "actions",
      createButton("primary", downloadTable, "Download labels.csv"),
      createButton("", deleteCorrections, "Delete from this browser"),
    ),
  );
}

/**
 * @param {Correction} correction
 * @param {Map<string, string>} givenLabels
 */
function describeCorrection({ path, label, replacedLabel }, givenLabels) {
  const givenLabel = givenLabels.get(path);
  const change = label || (replacedLabel ? `not ${replacedLabel}` : "wrong prediction");
  const suffix = givenLabel && givenLabel !== label ? ` (given: ${givenLabel})` : "";
  return `${path}: ${change}${suffix}`;
}

/**
 * @param {string} title
 * @param {string} explanation
 * @param {string[]} lines
 * @param {boolean} isOpen
 */
function createList(title, explanation, lines, isOpen) {
  return (
    lines.length > 0 &&
    createElement(
      "details",
      { open: isOpen },
      createElement("summary", {}, `${title}: ${formatNumber(lines.length)}`),
      createElement("p", {}, explanation),
      createElement("pre", {}, lines.join("\n")),
    )
  );
}
