/** The page's state: the last collection, with the newer decisions laid over it. */

/** @import { AuditState, Collection, DataSource, Decision } from "../types.js" */
/** @import { ImageClass, ImageState, Status } from "../types.js" */
import { ImageTable } from "./image-table.js";

/** @typedef {Pick<ImageState, "source" | "label" | "isVerified" | "isUnsaved">} Override */

export class Store {
  /** @type {Status} */
  status = { collectionVersion: null, activities: [], errors: [] };
  /** @type {Map<number, ImageClass>} */
  classes = new Map();
  /** @type {AuditState} */
  auditState = { audit: null, certificate: null };
  #auditSequence = 0;
  /** @type {Map<string, ImageClass>} */
  #classesByName = new Map();
  /** @type {Decision[]} */
  #unsavedDecisions = [];
  /** @type {{decision: Decision, sequence: number}[]} Newer than `table`. */
  #savedDecisions = [];
  /** @type {Map<number, Override>} */
  #overrides = new Map();
  /** @type {Map<number, number>} The sequence of the last rejection, by image id. */
  #rejectionSequences = new Map();
  #events = new EventTarget();

  /**
   * @param {DataSource} source
   * @param {Collection} collection
   */
  constructor(source, collection) {
    this.source = source;
    this.version = collection.version;
    this.summary = collection.summary;
    this.table = new ImageTable(collection);
    this.#applySummary();
  }

  get isReadOnly() {
    return !this.source.server;
  }

  /**
   * Call `listener` now, and after every change until `signal` aborts.
   * @param {() => void} listener
   * @param {AbortSignal} [signal]
   */
  subscribe(listener, signal) {
    this.#events.addEventListener("change", listener, { signal });
    listener();
  }

  notify() {
    this.#events.dispatchEvent(new Event("change"));
  }

  /**
   * Resolve once `predicate` is true; never, if `signal` aborts first.
   * @param {() => unknown} predicate
   * @param {AbortSignal} [signal]
   * @returns {Promise<void>}
   */
  waitUntil(predicate, signal) {
    const done = new AbortController();
    return new Promise((resolve) => {
      const check = () => predicate() && resolve(done.abort());
      this.subscribe(check, AbortSignal.any([done.signal, signal ?? done.signal]));
    });
  }

  /**
   * Return an image's state. Decisions are current, but a prediction is that of
   * `frozenTable`, so that what the user confirms is what the user has seen.
   * @param {number} id
   * @returns {ImageState | null}
   */
  getImage(id, frozenTable = this.table) {
    const image = this.table.getImage(id, this.classes);
    if (image) image.annotation = this.source.getAnnotation?.(id);
    const override = this.#overrides.get(id);
    if (image && override) return { ...image, ...override };
    const isRejected = (this.#rejectionSequences.get(id) ?? 0) > frozenTable.sequence;
    if (image?.source !== "predicted" || isRejected) return image;
    const frozen = frozenTable.getImage(id, this.classes);
    return frozen?.source === "predicted" && frozen.label ? frozen : image;
  }

  /** @param {Collection} collection */
  setCollection(collection) {
    this.version = collection.version;
    this.summary = collection.summary;
    this.table = new ImageTable(collection, this.table);
    this.#savedDecisions = this.#savedDecisions.filter(
      ({ sequence }) => sequence > collection.sequence,
    );
    this.#applySummary();
    this.setUnsavedDecisions(this.#unsavedDecisions);
  }

  /**
   * @param {AuditState} state It is ignored if a later one is known.
   * @param {number} sequence
   */
  setAuditState({ audit, certificate }, sequence) {
    if (sequence < this.#auditSequence) return;
    this.#auditSequence = sequence;
    this.auditState = { audit, certificate };
  }

  /**
   * @param {Decision} decision
   * @param {number} sequence
   */
  addSavedDecision(decision, sequence) {
    if (sequence > this.table.sequence) {
      this.#savedDecisions.push({ decision, sequence });
    }
    if (decision.kind !== "reject") return;
    for (const id of decision.imageIds) this.#rejectionSequences.set(id, sequence);
  }

  /** @param {Decision[]} decisions */
  setUnsavedDecisions(decisions) {
    this.#unsavedDecisions = decisions;
    this.#overrides.clear();
    for (const { decision } of this.#savedDecisions) this.#override(decision, false);
    for (const decision of decisions) this.#override(decision, true);
    this.notify();
  }

  /**
   * Return the state that `decision` gives to its image at `index`.
   * @param {Decision} decision
   * @param {number} index
   * @returns {Pick<ImageState, "source" | "label">}
   */
  getOutcome({ kind, classIndices, classNames }, index) {
    if (kind === "exclude") return { source: "excluded", label: null };
    const name = classNames[classIndices[index]];
    return name && kind !== "reject"
      ? { source: "given", label: this.#classesByName.get(name) ?? { number: 0, name } }
      : { source: "unsure", label: null };
  }

  /**
   * @param {Decision} decision
   * @param {boolean} isUnsaved
   */
  #override(decision, isUnsaved) {
    const { isVerified } = decision;
    decision.imageIds.forEach((id, index) => {
      const outcome = this.getOutcome(decision, index);
      this.#overrides.set(id, { ...outcome, isVerified, isUnsaved });
    });
  }

  #applySummary() {
    this.classes = new Map(this.summary.classes.map((item) => [item.number, item]));
    this.#classesByName = new Map(
      this.summary.classes.map((item) => [item.name, item]),
    );
    this.setAuditState(this.summary, this.table.sequence);
  }
}
