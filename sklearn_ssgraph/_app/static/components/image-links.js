/** Links from the current images to their neighbours, a path, and the map. */

/** @import { ViewContext } from "../app.js" */
import { createButton, createElement } from "../dom.js";
import { formatRoute, navigate } from "../router.js";
import { showMessage } from "./toast.js";

/** @type {number | null} The image at which the user has started a path. */
let pathSourceId = null;

/**
 * @param {ViewContext} context
 * @param {number[]} ids
 */
export function createImageLinks({ hasView }, ids) {
  const [id, otherId] = ids;
  /**
   * @param {string} text
   * @param {string} viewName
   * @param {import("../router.js").RouteParameters} parameters
   */
  const createLink = (text, viewName, parameters) =>
    hasView(viewName) &&
    createElement("a", { href: formatRoute(viewName, parameters) }, text);
  if (ids.length === 2) {
    return [createLink("Path between them", "path", { source: id, sink: otherId })];
  }
  if (ids.length !== 1) return [];
  const canEndPath = pathSourceId !== null && pathSourceId !== id;
  return [
    createLink("Similar", "similar", { id }),
    createLink("On the map", "map", { id }),
    hasView("path") &&
      createButton(
        "link",
        () => (canEndPath ? endPath(id) : startPath(id)),
        canEndPath ? "Path to here" : "Path from here",
      ),
  ];
}

/**
 * Handle the key that shows the neighbours of the one image in `ids`.
 * @param {ViewContext} context
 * @param {number[]} ids
 * @param {string} key
 */
export function handleSimilarKey({ hasView }, ids, key) {
  if (key !== "~" || ids.length !== 1 || !hasView("similar")) return false;
  navigate(formatRoute("similar", { id: ids[0] }));
  return true;
}

/** @param {number} id */
function startPath(id) {
  pathSourceId = id;
  showMessage("Now go to another image, and choose “Path to here”.");
}

/** @param {number} sink */
function endPath(sink) {
  const source = pathSourceId ?? sink;
  pathSourceId = null;
  navigate(formatRoute("path", { source, sink }));
}
