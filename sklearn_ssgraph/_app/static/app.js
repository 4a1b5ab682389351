/** Start the page on a data source, with a set of views. */

/** @import { DataSource } from "./types.js" */
import { createHeader } from "./components/header.js";
import { showHelp } from "./components/help.js";
import { createNavigation } from "./components/navigation.js";
import { createPlaceholder } from "./components/placeholder.js";
import { getErrorMessage } from "./data/errors.js";
import { Store } from "./data/store.js";
import { createElement, setChildren } from "./dom.js";
import { Editor } from "./editor.js";
import { Keyboard } from "./keyboard.js";
import { formatRoute, getRoute, navigate } from "./router.js";

const STARTUP_POLL_INTERVAL_MS = 150;

/**
 * @typedef {object} View
 * @property {string} name Its path in the URL's fragment.
 * @property {string} title
 * @property {string} [section] Its heading in the navigation. Without one it is hidden.
 * @property {string} [parent] The view that the navigation marks for a hidden one.
 * @property {(context: ViewContext) => unknown} mount
 */

/**
 * @typedef {object} ViewContext
 * @property {Store} store
 * @property {Editor | null} editor Null if the page is read-only.
 * @property {Keyboard} keyboard
 * @property {(name: string) => boolean} hasView
 * @property {() => void} remount
 * @property {HTMLElement} element The view's empty container.
 * @property {Record<string, string | undefined>} parameters
 * @property {AbortSignal} signal It aborts when the user leaves the view.
 */

/**
 * @param {DataSource} source
 * @param {View[]} views The first one is the default.
 */
export async function startApp(source, views) {
  await waitForCollection(source);
  const store = new Store(source, await source.getCollection(""));
  const editor = source.server ? new Editor(store, source.server) : null;
  const keyboard = new Keyboard(handleGlobalKey);
  const navigation = createNavigation(views);
  const main = createElement("main");
  const hasView = (/** @type {string} */ name) => views.some((v) => v.name === name);
  let [view, mountedRoute, controller] = [views[0], "", new AbortController()];

  async function mountView() {
    const { viewName, parameters } = getRoute();
    controller.abort();
    controller = new AbortController();
    mountedRoute = formatRoute(viewName, parameters);
    view = views.find(({ name }) => name === viewName) ?? views[0];
    document.title = `${view.title} · ${store.summary.title} · ssgraph`;
    navigation.markView(view.parent ?? view.name);
    const element = createElement("div", { class: "view", tabindex: -1 });
    const { signal } = controller;
    const context = { store, editor, keyboard, hasView, element, parameters, signal };
    setChildren(main, element);
    element.focus();
    try {
      await view.mount({ ...context, remount: mountView });
    } catch (error) {
      if (signal.aborted) return;
      const message = getErrorMessage(error);
      setChildren(element, createPlaceholder(view.title, message, mountView));
    }
  }

  /** @type {import("./keyboard.js").KeyHandler} */
  function handleGlobalKey(key, event) {
    if (key === "Ctrl+z" && !event.shiftKey && editor) event.repeat || editor.undo();
    else if (key === "?") showHelp(store.isReadOnly);
    else if (key === "/" && hasView("search")) openSearch();
    else if (key === "[" || key === "]") {
      const listed = views.filter(({ section }) => section);
      const index = listed.findIndex(({ name }) => name === (view.parent ?? view.name));
      const next = listed.at((index + (key === "]" ? 1 : -1)) % listed.length);
      if (next) navigate(formatRoute(next.name));
    } else return false;
    return true;
  }

  function openSearch() {
    if (view.name !== "search") navigate(formatRoute("search"));
    main.querySelector("input")?.select();
  }

  addEventListener("popstate", () => {
    const { viewName, parameters } = getRoute();
    if (formatRoute(viewName, parameters) !== mountedRoute) mountView();
  });
  setChildren(document.body, createHeader(store, editor), navigation.element, main);
  mountView();
}

/** @param {DataSource} source */
async function waitForCollection({ server }) {
  let shownMessage = "";
  while (server) {
    let message = "Opening the workspace…";
    try {
      if ((await server.getStatus()).collectionVersion !== null) return;
    } catch (error) {
      message = `${getErrorMessage(error)} See the terminal that runs ssgraph serve.`;
    }
    if (message !== shownMessage) {
      setChildren(document.body, createPlaceholder("ssgraph", message));
      shownMessage = message;
    }
    await new Promise((resolve) => setTimeout(resolve, STARTUP_POLL_INTERVAL_MS));
  }
}
