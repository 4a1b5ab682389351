/** The failures of a data source. */

/** A request may or may not have arrived, and can be repeated. */
export class ConnectionError extends Error {
  /**
   * @param {"offline" | "restarted" | "failing"} reason
   * @param {string} message
   */
  constructor(reason, message) {
    super(message);
    this.reason = reason;
  }
}

/** An operation was refused because it would end an audit or a certificate. */
export class ConfirmationRequired extends Error {
  /** @param {import("../types.js").Acknowledgement} state */
  constructor(state) {
    super("The operation needs a confirmation.");
    this.state = state;
  }
}

/** @param {unknown} error */
export function getErrorMessage(error) {
  return error instanceof Error ? error.message : String(error);
}
