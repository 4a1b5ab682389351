/**
 * Read what a page of version 0.1.0, on which labels could be edited, left in
 * `localStorage`. It wrote two JSON arrays, each under "ssgraph " and a hash:
 *
 * - by the image directory and the page's path, `[path, [label, replaced, run]]` for each
 *   correction. `label` is "" for "wrong", `replaced` is the given label then or "", and
 *   `run` is the second hash. A new or renamed class exists only as such a `label`;
 * - by the run's images, labels and features, `[image index, was the prediction right]`.
 */

/** @import { Labeling, Snapshot } from "./types.js" */
import { ImageTable } from "../data/image-table.js";
import { foldName } from "../format.js";

/** @typedef {{path: string, label: string, replacedLabel: string}} Correction */
/** @typedef {"pending" | "rejected" | "missing" | "superseded" | "applied"} Status */

export class StoredCorrections {
  /** @type {Record<Status, Correction[]>} */
  byStatus = { pending: [], rejected: [], missing: [], superseded: [], applied: [] };
  /** @type {Map<string, string>} By path; "" for an image without a given label. */
  givenLabels;
  /** @type {{path: string | undefined, isCorrect: boolean}[]} */
  verdicts;
  #storageKeys;
  #nEntries;

  /**
   * @param {Snapshot["collection"]} collection
   * @param {Labeling} labeling
   */
  constructor(collection, { storageKeys, skippedFileLabels }) {
    this.#storageKeys = storageKeys;
    this.givenLabels = new Map([...listGivenLabels(collection), ...skippedFileLabels]);
    /** @type {[string, [string, string, string]][]} */
    const entries = loadEntries(storageKeys.corrections);
    for (const [path, [label, replacedLabel]] of entries) {
      const correction = { path, label, replacedLabel };
      this.byStatus[getStatus(correction, this.givenLabels.get(path))].push(correction);
    }
    /** @type {[number, boolean][]} */
    const verdicts = loadEntries(storageKeys.verdicts);
    this.#nEntries = entries.length + verdicts.length;
    // Each correction of this run has a verdict. If one seems to have none, this version
    // skips other files than that one did, and the indices identify no image.
    const judgedPaths = new Set(verdicts.map(([index]) => collection.paths[index]));
    const areIndicesValid = entries.every(
      ([path, [, , run]]) => run !== storageKeys.verdicts || judgedPaths.has(path),
    );
    this.verdicts = verdicts.map(([index, isCorrect]) => ({
      path: areIndicesValid ? collection.paths[index] : undefined,
      isCorrect,
    }));
  }

  get isEmpty() {
    return !this.#nEntries;
  }

  /** Whether the browser holds something that the given labels do not have. */
  get needsAttention() {
    return this.#nEntries > this.byStatus.applied.length;
  }

  /** Return a table for `--labels`: all given labels, with the pending corrections. */
  formatTable() {
    const labels = new Map(this.givenLabels);
    for (const { path, label } of this.byStatus.pending) labels.set(path, label);
    return formatCsv([["path", "label"], ...[...labels].filter(([, label]) => label)]);
  }

  deleteFromBrowser() {
    for (const hash of Object.values(this.#storageKeys)) {
      localStorage.removeItem(`ssgraph ${hash}`);
    }
  }
}

/**
 * @param {Correction} correction
 * @param {string | undefined} givenLabel Undefined if the collection lacks the image.
 * @returns {Status}
 */
function getStatus({ label, replacedLabel }, givenLabel) {
  if (givenLabel === undefined) return "missing";
  if (!label && !replacedLabel) return givenLabel ? "applied" : "rejected";
  if (givenLabel === label) return "applied";
  if (givenLabel === replacedLabel) return "pending";
  // --classes and a workspace can change the spelling of a given label.
  if (foldName(givenLabel) === foldName(label)) return "applied";
  return foldName(givenLabel) === foldName(replacedLabel) ? "pending" : "superseded";
}

/**
 * @param {Snapshot["collection"]} collection
 * @returns {[path: string, label: string][]}
 */
function listGivenLabels(collection) {
  const table = new ImageTable(collection);
  const { classes } = collection.summary;
  return table.paths.map((path, row) => [
    path,
    table.getSource(row) === "given" ? classes[table.classNumbers[row] - 1].name : "",
  ]);
}

/** @param {string} hash */
function loadEntries(hash) {
  try {
    return JSON.parse(localStorage.getItem(`ssgraph ${hash}`) ?? "[]");
  } catch {
    return []; // The browser denies this page its storage.
  }
}

/**
 * Escape a formula-like cell as `_io/csv.py` does, which `--labels` reverses.
 * @param {string[][]} rows
 */
function formatCsv(rows) {
  const formatCell = (/** @type {string} */ text) =>
    `"${text.replace(/^(?='*[=+\-@\t\r])/, "'").replaceAll('"', '""')}"`;
  return rows.map((cells) => `${cells.map(formatCell).join(",")}\r\n`).join("");
}
