/** The data source that `ssgraph serve` backs. */

/** @import { DataSource, ImageSize, Operation, Queries } from "../types.js" */
import { ConfirmationRequired, ConnectionError } from "./errors.js";

const STATUS_TIMEOUT_MS = 10_000;
const REQUEST_TIMEOUT_MS = 60_000;

/** @implements {DataSource} */
export class HttpSource {
  /** The path of the page, which is the token of one run of the server. */
  #basePath = location.pathname;
  #workspaceId = "";
  #channel = new BroadcastChannel("ssgraph");

  server = {
    getStatus: () =>
      this.#fetchJson("status", undefined, AbortSignal.timeout(STATUS_TIMEOUT_MS)),
    /** @param {Operation} operation */
    sendOperation: (operation) => this.#fetchJson("operations", operation),
  };

  constructor() {
    // A tab of an earlier run gets the new token from a tab of the same workspace.
    this.#channel.addEventListener("message", ({ data }) => {
      if (data.workspaceId !== this.#workspaceId) return;
      this.#basePath = data.basePath;
      history.replaceState(history.state, "", this.#basePath + location.hash);
    });
    addEventListener("popstate", () =>
      history.replaceState(history.state, "", this.#basePath + location.hash),
    );
  }

  /** @param {string} knownPathsVersion */
  async getCollection(knownPathsVersion) {
    const collection = await this.#fetchJson(`collection?paths=${knownPathsVersion}`);
    if (!this.#workspaceId) {
      this.#workspaceId = collection.summary.workspaceId;
      const message = { workspaceId: this.#workspaceId, basePath: this.#basePath };
      this.#channel.postMessage(message);
    }
    return collection;
  }

  /**
   * @param {number} imageId
   * @param {ImageSize} size
   */
  getImageUrl(imageId, size) {
    return `${this.#basePath}api/images/${imageId}/${size}`;
  }

  /**
   * Repeat the request until the server's job ends. The server delays each response.
   * @template {keyof Queries} Name
   * @param {Name} name
   * @param {Queries[Name]["parameters"]} parameters
   * @param {AbortSignal} [signal]
   * @returns {Promise<Queries[Name]["result"]>}
   */
  async runQuery(name, parameters, signal) {
    const request = { id: crypto.randomUUID(), query: { ...parameters, name } };
    for (;;) {
      const timeout = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
      const anySignal = AbortSignal.any([timeout, signal ?? timeout]);
      const response = await this.#fetchJson("queries", request, anySignal);
      if (response.isDone) return response.result;
    }
  }

  /**
   * @param {string} path
   * @param {object} [body]
   */
  async #fetchJson(path, body, signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS)) {
    let response, text;
    try {
      response = await fetch(`${this.#basePath}api/${path}`, {
        method: body ? "POST" : "GET",
        body: body && JSON.stringify(body),
        signal,
      });
      text = await response.text();
    } catch {
      throw new ConnectionError("offline", "The server is not responding.");
    }
    if (response.ok) return JSON.parse(text);
    if (response.status === 403) {
      throw new ConnectionError("restarted", "The server has a new address.");
    }
    if (response.status === 409) throw new ConfirmationRequired(JSON.parse(text));
    throw response.status < 500
      ? new Error(text)
      : new ConnectionError("failing", text);
  }
}
