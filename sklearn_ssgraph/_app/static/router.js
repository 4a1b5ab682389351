/**
 * The view, its parameters and the open image are in the URL's fragment. Scroll position
 * and batch are in `history.state`. So Back and reload restore both.
 */

/** @typedef {Record<string, string | number>} RouteParameters */

/**
 * @param {string} viewName
 * @param {RouteParameters} parameters
 */
export function formatRoute(viewName, parameters = {}) {
  const entries = Object.entries(parameters).map(([key, value]) => [key, `${value}`]);
  const query = new URLSearchParams(entries).toString();
  return `#/${viewName}${query && `?${query}`}`;
}

/** Return the current route. `parameters` omit the id of the viewer's image. */
export function getRoute() {
  const [, viewName, query] = /^(?:#\/)?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  const { image, ...parameters } = Object.fromEntries(new URLSearchParams(query));
  return { viewName, parameters, imageId: image ? Number(image) : null };
}

/**
 * @param {string} route
 * @param {object} [state]
 */
export function navigate(route, state) {
  history.pushState(state, "", route);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** @param {object} state It is merged into that of the current history entry. */
export function saveViewState(state) {
  history.replaceState({ ...history.state, ...state }, "");
}

/**
 * Record the viewer's image. Opening the viewer adds a history entry, which closing it
 * removes; moving to another image adds none.
 * @param {number | null} id
 */
export function setRouteImage(id) {
  const { viewName, parameters, imageId } = getRoute();
  const route = formatRoute(viewName, {
    ...parameters,
    ...(id !== null && { image: id }),
  });
  if (imageId === null && id !== null) {
    history.pushState({ ...history.state, isViewerEntry: true }, "", route);
    return;
  }
  history.replaceState(history.state, "", route);
  if (imageId !== null && id === null && history.state?.isViewerEntry) history.back();
}
