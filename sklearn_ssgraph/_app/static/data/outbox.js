/**
 * The operations that the server has not acknowledged, oldest first.
 *
 * Each decision also has its own key in `localStorage`, so it outlives its tab, and no
 * tab overwrites another's. Storage is only a backup: a full one loses nothing.
 */

/** @import { Acknowledgement, Command, Decision, Operation } from "../types.js" */

/**
 * @typedef {object} Entry
 * @property {Operation} operation
 * @property {number} time
 * @property {string[]} previousKeys What was decided before, for each image.
 * @property {boolean} [wasSent]
 * @property {(acknowledgement: Acknowledgement | null) => void} [resolve]
 */

/**
 * @param {Decision | Command} action
 * @returns {action is Decision}
 */
export function isDecision(action) {
  return "imageIds" in action;
}

export class Outbox {
  /** @type {Entry[]} */
  entries = [];
  #keyPrefix;

  /** @param {string} workspaceId */
  constructor(workspaceId) {
    this.#keyPrefix = `ssgraph-outbox:${workspaceId}:`;
    accessStorage((storage) => {
      const keys = Object.keys(storage).filter((k) => k.startsWith(this.#keyPrefix));
      this.entries = keys
        .map((key) => ({ ...JSON.parse(storage[key]), wasSent: true }))
        .sort((a, b) => a.time - b.time);
    });
  }

  get nDecisions() {
    return this.entries.filter((entry) => isDecision(entry.operation.action)).length;
  }

  /** @param {Entry} entry */
  add(entry) {
    this.entries.push(entry);
    if (!isDecision(entry.operation.action)) return;
    const key = this.#keyPrefix + entry.operation.id;
    accessStorage((storage) => storage.setItem(key, JSON.stringify(entry)));
  }

  /**
   * @param {Entry} entry
   * @param {Acknowledgement | null} acknowledgement Null if it was not applied.
   */
  remove(entry, acknowledgement = null) {
    this.entries = this.entries.filter((other) => other !== entry);
    const key = this.#keyPrefix + entry.operation.id;
    accessStorage((storage) => storage.removeItem(key));
    entry.resolve?.(acknowledgement);
  }
}

/** @param {(storage: Storage) => void} callback */
function accessStorage(callback) {
  try {
    callback(localStorage);
  } catch (error) {
    console.warn("Unsaved decisions are kept in this tab only.", error);
  }
}
