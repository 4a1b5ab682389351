/** The entry point of `ssgraph serve`. */

import { startApp } from "./app.js";
import { HttpSource } from "./data/http-source.js";
import { auditView } from "./views/audit.js";
import { classesView, classView } from "./views/classes.js";
import { exportView } from "./views/export.js";
import {
  duplicatesView,
  groupsView,
  labelIssuesView,
  leastConfidentView,
  novelImagesView,
} from "./views/findings.js";
import { labelView } from "./views/label.js";
import { mapView } from "./views/map.js";
import { overviewView } from "./views/overview.js";
import { pathView, searchView, selectionView, similarView } from "./views/search.js";

startApp(new HttpSource(), [
  overviewView,
  labelView,
  auditView,
  exportView,
  classesView,
  leastConfidentView,
  labelIssuesView,
  novelImagesView,
  duplicatesView,
  searchView,
  groupsView,
  mapView,
  classView,
  pathView,
  selectionView,
  similarView,
]);
