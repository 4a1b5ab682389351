/** Keep a store in step with the server: poll for changes, and deliver operations. */

/** @import { Acknowledgement, AuditState, Command, Decision } from "../types.js" */
/** @import { ImageState, Server } from "../types.js" */
/** @import { Entry } from "./outbox.js" */
/** @import { Store } from "./store.js" */
import { formatCount } from "../format.js";
import { ConfirmationRequired, ConnectionError, getErrorMessage } from "./errors.js";
import { isDecision, Outbox } from "./outbox.js";

const POLL_INTERVAL_MS = 500;
// While the table lags behind an acknowledged operation.
const FAST_POLL_INTERVAL_MS = 60;

/**
 * @typedef {object} Prompts
 * @property {(state: AuditState) => Promise<number | null>} confirmEndingAudit
 * @property {(message: string) => void} showError
 */

export class Synchronizer {
  /** @type {ConnectionError | null} */
  connectionError = null;
  #store;
  #server;
  #prompts;
  #isFlushing = false;
  // Whether the outbox was written without knowledge of the server's current state.
  #isOutboxStale = true;
  #acknowledgedSequence = 0;
  #wakePoller = () => {};

  /**
   * @param {Store} store
   * @param {Server} server
   * @param {Prompts} prompts
   */
  constructor(store, server, prompts) {
    this.#store = store;
    this.#server = server;
    this.#prompts = prompts;
    this.outbox = new Outbox(store.summary.workspaceId);
    this.#publishOutbox();
    addEventListener("beforeunload", (event) => {
      if (this.outbox.nDecisions) event.preventDefault();
    });
    this.#runPoller();
  }

  /**
   * Queue an operation. A decision waits for the server; a command fails without it.
   * @param {Decision | Command} action
   * @returns {Promise<Acknowledgement | null>} Null if it was not applied.
   */
  submit(action, endedAttempt = 0) {
    const { workspaceId } = this.#store.summary;
    const operation = { id: crypto.randomUUID(), workspaceId, endedAttempt, action };
    const previousKeys = (isDecision(action) ? action.imageIds : []).map((id) =>
      getDecisionKey(this.#store.getImage(id)),
    );
    return new Promise((resolve) => {
      this.outbox.add({ operation, time: Date.now(), previousKeys, resolve });
      if (this.connectionError) this.#dropCommands("Nothing was changed.");
      this.#publishOutbox();
      this.#flushOutbox();
    });
  }

  /** Remove and return the last decision, if it has never been sent. */
  withdrawLastDecision() {
    const entry = this.outbox.entries.at(-1);
    if (!entry || entry.wasSent || !isDecision(entry.operation.action)) return null;
    this.outbox.remove(entry);
    this.#publishOutbox();
    return entry.operation.action;
  }

  discardDecisions() {
    for (const entry of this.outbox.entries) this.outbox.remove(entry);
    this.#publishOutbox();
  }

  async #runPoller() {
    for (;;) {
      await this.#poll();
      const isBehind = this.#store.table.sequence < this.#acknowledgedSequence;
      const isFast = isBehind && !this.connectionError;
      await new Promise((resolve) => {
        this.#wakePoller = () => setTimeout(resolve, FAST_POLL_INTERVAL_MS);
        setTimeout(resolve, isFast ? FAST_POLL_INTERVAL_MS : POLL_INTERVAL_MS);
      });
    }
  }

  async #poll() {
    const store = this.#store;
    try {
      const status = await this.#server.getStatus();
      const hasChanged = JSON.stringify(status) !== JSON.stringify(store.status);
      store.status = status;
      if (status.collectionVersion === null) return;
      if (status.collectionVersion !== store.version) {
        store.setCollection(await store.source.getCollection(store.table.pathsVersion));
      } else if (hasChanged) store.notify();
    } catch (error) {
      this.#disconnect(error);
      return;
    }
    if (this.#isOutboxStale) {
      this.#isOutboxStale = false;
      this.#dropSupersededDecisions();
      // A server that cannot write stays failing until an operation succeeds.
      const isFailing = this.connectionError?.reason === "failing";
      if (!(isFailing && this.outbox.entries.length)) this.connectionError = null;
      this.#publishOutbox();
      this.#flushOutbox();
    }
  }

  async #flushOutbox() {
    if (this.#isFlushing) return;
    this.#isFlushing = true;
    while (this.outbox.entries.length && !this.#isOutboxStale) {
      await this.#sendEntry(this.outbox.entries[0]);
      this.#publishOutbox();
    }
    this.#isFlushing = false;
  }

  /** @param {Entry} entry */
  async #sendEntry(entry) {
    const { operation } = entry;
    entry.wasSent = true;
    try {
      const acknowledgement = await this.#server.sendOperation(operation);
      const { sequence } = acknowledgement;
      this.connectionError = null;
      this.#acknowledgedSequence = sequence;
      this.#store.setAuditState(acknowledgement, sequence);
      if (isDecision(operation.action)) {
        this.#store.addSavedDecision(operation.action, sequence);
      }
      this.outbox.remove(entry, acknowledgement);
      this.#wakePoller();
    } catch (error) {
      if (error instanceof ConnectionError) return this.#disconnect(error);
      this.connectionError = null;
      if (error instanceof ConfirmationRequired) {
        this.#store.setAuditState(error.state, error.state.sequence);
        const attempt = await this.#prompts.confirmEndingAudit(error.state);
        if (attempt === null) this.outbox.remove(entry);
        else operation.endedAttempt = attempt;
      } else {
        this.outbox.remove(entry);
        this.#prompts.showError(getErrorMessage(error));
      }
    }
  }

  /** @param {unknown} error */
  #disconnect(error) {
    this.#isOutboxStale = true;
    this.connectionError =
      error instanceof ConnectionError
        ? error
        : new ConnectionError("failing", getErrorMessage(error));
    this.#dropCommands("Check the result of your last command when it is back.");
    this.#publishOutbox();
  }

  /**
   * Drop the commands. A late one, such as an undo, could act on another state.
   * @param {string} consequence
   */
  #dropCommands(consequence) {
    for (const entry of this.outbox.entries) {
      if (isDecision(entry.operation.action)) continue;
      this.outbox.remove(entry);
      this.#prompts.showError(`${this.connectionError?.message} ${consequence}`);
    }
  }

  /** Drop from the unsaved decisions each image that was decided elsewhere since. */
  #dropSupersededDecisions() {
    /** @type {Map<number, string[]>} The states that the outbox explains, by id. */
    const expectedKeys = new Map();
    for (const { operation, previousKeys } of this.outbox.entries) {
      const { action } = operation;
      if (!isDecision(action)) continue;
      action.imageIds.forEach((id, index) => {
        const key = getDecisionKey(this.#store.getOutcome(action, index));
        expectedKeys.set(id, [...(expectedKeys.get(id) ?? [previousKeys[index]]), key]);
      });
    }
    this.#store.setUnsavedDecisions([]);
    const supersededIds = new Set();
    for (const [id, keys] of expectedKeys) {
      if (!keys.includes(getDecisionKey(this.#store.getImage(id)))) {
        supersededIds.add(id);
      }
    }
    if (!supersededIds.size) return;
    for (const entry of this.outbox.entries) {
      const { action } = entry.operation;
      if (!isDecision(action)) continue;
      const isKept = action.imageIds.map((id) => !supersededIds.has(id));
      entry.previousKeys = entry.previousKeys.filter((_, i) => isKept[i]);
      action.classIndices = action.classIndices.filter((_, i) => isKept[i]);
      action.imageIds = action.imageIds.filter((_, i) => isKept[i]);
      if (!action.imageIds.length) this.outbox.remove(entry);
    }
    this.#prompts.showError(
      `The newer decision was kept for ${formatCount(supersededIds.size, "image")} ` +
        "that changed elsewhere while this tab could not save.",
    );
  }

  #publishOutbox() {
    const actions = this.outbox.entries.map((entry) => entry.operation.action);
    this.#store.setUnsavedDecisions(actions.filter(isDecision));
  }
}

/**
 * Return a string that identifies what a person has decided about an image.
 * @param {Pick<ImageState, "source" | "label"> | null} image
 */
function getDecisionKey(image) {
  if (image?.source === "given") return `given:${image.label?.name}`;
  return image?.source === "excluded" ? "excluded" : "";
}
