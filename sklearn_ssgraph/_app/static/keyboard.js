/** Dispatch keys to the topmost layer, such as the viewer above a grid. */

/** @typedef {(key: string, event: KeyboardEvent) => boolean} KeyHandler True if used. */

export class Keyboard {
  /** @type {KeyHandler[]} */
  #layers = [];

  /** @param {KeyHandler} handleGlobalKey It gets the keys that no layer uses. */
  constructor(handleGlobalKey) {
    addEventListener("keydown", (event) => {
      if (isNativeKey(event)) return;
      const key = getKeyName(event);
      if (this.#layers.at(-1)?.(key, event) || handleGlobalKey(key, event)) {
        event.preventDefault();
      }
    });
  }

  /**
   * @param {KeyHandler} handler
   * @param {AbortSignal} signal It removes the layer.
   */
  addLayer(handler, signal) {
    this.#layers.push(handler);
    signal.addEventListener("abort", () => {
      this.#layers = this.#layers.filter((layer) => layer !== handler);
    });
  }
}

/**
 * Return `event.key`, with the prefix "Ctrl+" for Control or Command, or "Alt+".
 * @param {KeyboardEvent} event
 */
function getKeyName(event) {
  // AltGr, which Windows reports as Control and Alt, types a character.
  if (event.getModifierState("AltGraph")) return event.key;
  if (event.ctrlKey || event.metaKey) return `Ctrl+${event.key.toLowerCase()}`;
  return event.altKey ? `Alt+${event.key}` : event.key;
}

/**
 * Return whether a dialog or the focused control handles `event` itself.
 * @param {KeyboardEvent} event
 */
function isNativeKey({ target, key, isComposing }) {
  if (isComposing || document.querySelector("dialog[open]")) return true;
  if (!(target instanceof Element)) return false;
  if (target.closest("dialog, input, select, textarea")) return true;
  return ["Enter", " "].includes(key) && target.matches("a, button, summary");
}
