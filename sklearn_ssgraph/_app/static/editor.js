/** Turn what the user does into operations, after any confirmation that they need. */

/** @import { AuditState, ClassReference, Command, Decision } from "./types.js" */
/** @import { ImageState, Server } from "./types.js" */
/** @import { Store } from "./data/store.js" */
import { askChoice, askConfirmation } from "./components/dialog.js";
import { showError, showMessage } from "./components/toast.js";
import { Synchronizer } from "./data/synchronizer.js";
import { formatCount } from "./format.js";

// A larger selection cannot be on the screen at once, so a decision on it is confirmed.
const MAX_UNCONFIRMED_IMAGES = 100;
/** @type {Record<string, string>} By kind. An audit shows no path, which may hint at a class. */
const UNDO_MESSAGES = {
  add_class: "Undid the addition of a class.",
  rename_class: "Undid the renaming or merging of a class.",
  remove_class: "Undid the removal of a class.",
  start_audit: "Undid the start of the audit.",
  answer:
    "Undid the last answer. Correct only a mistyped one: reconsidering those that " +
    "counted as wrong biases the certificate.",
};

/** A method that decides resolves to whether the decision was queued. */
export class Editor {
  #events = new EventTarget();
  #nPendingUndos = 0;
  #store;

  /**
   * @param {Store} store
   * @param {Server} server
   */
  constructor(store, server) {
    this.#store = store;
    this.synchronizer = new Synchronizer(store, server, {
      confirmEndingAudit: (state) => this.#confirmEndingAudit(state),
      showError,
    });
  }

  /**
   * @param {ImageState[]} images
   * @param {ClassReference} label
   */
  async setLabel(images, label) {
    const oldClass = this.#findWholeClass(images);
    const shouldOfferRename = oldClass && oldClass.name !== label.name;
    if (shouldOfferRename) {
      const choice = await askChoice(
        `Change all of “${oldClass.name}” to “${label.name}”?`,
        "Changing the class keeps its predictions as predictions. Labeling the " +
          "images makes each one a label of yours, checked or not.",
        {
          label: `Label ${formatCount(images.length, "image")}`,
          rename: label.number ? "Merge the classes" : "Rename the class",
        },
      );
      if (choice === "rename") {
        await this.renameClass(oldClass, label.name);
      }
      if (choice !== "label") return false;
    }
    // A bulk decision must not replace a label that was checked singly with its copy.
    const changed = images.filter(
      (image) =>
        images.length === 1 ||
        !(image.source === "given" && image.label?.name === label.name),
    );
    const targets = images.length > 1 ? await confirmReplacing(changed) : changed;
    if (!targets) return false;
    const decision = createDecision("label", targets, label, images.length);
    return this.#decide(decision, `Label # as “${label.name}”`, shouldOfferRename);
  }

  /**
   * Make the label that each image shows a given one.
   * @param {ImageState[]} images
   */
  async confirmLabels(images) {
    if (!images.some((image) => image.label)) {
      showMessage("There is no prediction to confirm. Type the name of a class.");
      return false;
    }
    const changed = images.filter(
      (image) => image.label && (images.length === 1 || image.source === "predicted"),
    );
    if (images.length === 1 && changed[0]?.label) {
      return this.setLabel(images, changed[0].label);
    }
    const decision = createDecision("label", changed, null, images.length);
    const names = changed.map((image) => image.label?.name ?? "");
    decision.classNames = [...new Set(names)];
    decision.classIndices = names.map((name) => decision.classNames.indexOf(name));
    return this.#decide(decision, "Confirm the predictions of #");
  }

  /** @param {ImageState[]} images */
  async rejectPredictions(images) {
    const changed = images.filter((image) => image.source === "predicted");
    const label = changed[0]?.label;
    if (!label || changed.some((image) => image.label !== label)) {
      showMessage("Select predictions of one class to mark them as wrong.");
      return false;
    }
    const decision = createDecision("reject", changed, label, images.length);
    return this.#decide(decision, `Mark # as not “${label.name}”`);
  }

  /** @param {ImageState[]} images */
  async excludeImages(images) {
    const changed = images.filter((image) => image.source !== "excluded");
    const targets = images.length > 1 ? await confirmReplacing(changed) : images;
    if (!targets) return false;
    return this.#decide(createDecision("exclude", targets, null), "Exclude #");
  }

  /** @param {ImageState[]} images */
  clearLabels(images) {
    const changed = images.filter(isDecided);
    return this.#decide(createDecision("label", changed, null), "Clear the label of #");
  }

  /**
   * @param {ImageState} image
   * @param {ClassReference | null} label Null counts as an error.
   */
  answerAudit(image, label) {
    const attempt = this.#store.auditState.audit?.attempt;
    this.synchronizer.submit({ ...createDecision("answer", [image], label), attempt });
    return true;
  }

  /**
   * @param {ClassReference} label
   * @param {string} newName If it is that of another class, the two are merged.
   */
  renameClass({ name }, newName) {
    return this.runCommand({ kind: "renameClass", name, newName });
  }

  /** Return why no decision is taken now, or null. An undo is about to move the target. */
  findRefusal() {
    return this.#nPendingUndos ? "The undo was still in progress" : null;
  }

  async undo() {
    const withdrawn = this.synchronizer.withdrawLastDecision();
    this.#nPendingUndos++;
    const undone = withdrawn ?? (await this.runCommand({ kind: "undo" }))?.undone;
    this.#nPendingUndos--;
    if (undone === null) showMessage("There is nothing to undo.");
    if (!undone) return;
    const { kind, imageIds } = undone;
    const path = imageIds.length === 1 && this.#store.getImage(imageIds[0])?.path;
    const images = path || formatCount(imageIds.length, "image");
    showMessage(UNDO_MESSAGES[kind] ?? `Undid the decision on ${images}.`);
    this.#events.dispatchEvent(new CustomEvent("undo", { detail: imageIds }));
  }

  /**
   * Call `listener` after each undo. A view makes its images the target again, so that
   * the next key corrects them.
   * @param {(imageIds: number[]) => void} listener
   * @param {AbortSignal} signal
   */
  subscribeToUndo(listener, signal) {
    this.#events.addEventListener(
      "undo",
      (event) => listener(/** @type {CustomEvent} */ (event).detail),
      { signal },
    );
  }

  /**
   * Run `command`, and wait until the store shows its effect or the server is gone.
   * @param {Command} command
   */
  async runCommand(command) {
    const acknowledgement = await this.synchronizer.submit(command);
    if (acknowledgement) {
      await this.#store.waitUntil(
        () =>
          this.#store.table.sequence >= acknowledgement.sequence ||
          this.synchronizer.connectionError,
      );
    }
    return acknowledgement;
  }

  /**
   * @param {Decision} decision
   * @param {string} description Its first "#" stands for the number of images.
   * @param {unknown} isConfirmed
   */
  async #decide(decision, description, isConfirmed = false) {
    const count = decision.imageIds.length;
    if (!count) {
      showMessage("That changes none of these images.");
      return false;
    }
    const title = description.replace("#", formatCount(count, "image"));
    if (count > MAX_UNCONFIRMED_IMAGES && !isConfirmed) {
      const text = "This includes the selected images that are not on the screen.";
      if (!(await askConfirmation(`${title}?`, text, "Apply to all"))) return false;
    }
    const endedAttempt = await this.#confirmEndingAudit(this.#store.auditState);
    if (endedAttempt === null) return false;
    this.synchronizer.submit(decision, endedAttempt).then((acknowledgement) => {
      if (acknowledgement && count > 1) showMessage(`${title}: saved.`);
    });
    return true;
  }

  /**
   * Resolve to the attempt that the user agrees to end, 0 if none stands, or null.
   * @param {AuditState} state
   */
  async #confirmEndingAudit({ audit, certificate }) {
    const standing = certificate ?? (audit?.status === "running" ? audit : null);
    if (!standing) return 0;
    const isAgreed = this.synchronizer.outbox.entries.some(
      ({ operation }) => operation.endedAttempt === standing.attempt,
    );
    if (isAgreed) return standing.attempt;
    const isConfirmed = await (certificate
      ? askConfirmation(
          "End the certificate?",
          "It holds for the labels exactly as they were audited. After this change, " +
            "a certificate takes a new audit. Export first to keep the certified labels.",
          "End the certificate",
        )
      : askConfirmation(
          "Abandon the audit?",
          "The audit tests the labels as they were when it started. Your answers stay " +
            "as labels, but the next audit starts again and needs more images.",
          "Abandon the audit",
        ));
    return isConfirmed ? standing.attempt : null;
  }

  /**
   * Return the class of `images`, if they include all its predictions and no other's.
   * @param {ImageState[]} images
   */
  #findWholeClass(images) {
    const label = images[0]?.label;
    if (!label || images.length < 2) return null;
    if (images.some((image) => image.label !== label)) return null;
    const nPredicted = images.filter((image) => image.source === "predicted").length;
    const nTotal = this.#store.table.countPredictions().get(label.number) ?? 0;
    return nPredicted && nPredicted >= nTotal ? label : null;
  }
}

/** @param {ImageState | null} image */
export function isDecided(image) {
  return image?.source === "given" || image?.source === "excluded";
}

/**
 * Ask whether a bulk decision replaces earlier ones, which a lasso or a range can hide.
 * @param {ImageState[]} images Those that it would change.
 * @returns {Promise<ImageState[] | null>} Those to change; null if the user cancels.
 */
async function confirmReplacing(images) {
  const undecided = images.filter((image) => !isDecided(image));
  const nDecided = images.length - undecided.length;
  if (!nDecided) return images;
  const choice = await askChoice(
    `Replace ${formatCount(nDecided, "earlier decision")}?`,
    "The selection includes images that are labeled otherwise, or excluded.",
    {
      replace: "Replace",
      ...(undecided.length > 0 && { keep: "Change only the others" }),
    },
  );
  if (choice === null) return null;
  return choice === "keep" ? undecided : images;
}

/**
 * @param {Decision["kind"]} kind
 * @param {ImageState[]} images
 * @param {ClassReference | null} label
 * @param {number} nSelected Only a decision on one selected image is verified.
 * @returns {Decision}
 */
function createDecision(kind, images, label, nSelected = images.length) {
  return {
    kind,
    imageIds: images.map((image) => image.id),
    classIndices: images.map(() => (label ? 0 : -1)),
    classNames: label ? [label.name] : [],
    hasExistingClasses: label?.number !== 0,
    isVerified: nSelected === 1,
  };
}
