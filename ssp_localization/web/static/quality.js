// What the map says about itself: its expected errors and its weak places.

import { ask, attempt, byId, element, row, showLines } from "./dom.js";
import { map, shownLayer } from "./scene.js";
import { on, redraw, showFloor, state } from "./state.js";

let loadedFor = null;

// Judging a large map takes a moment, so it waits until someone looks.
on("draw", () => {
  if (shownLayer() !== "error" || loadedFor === state.site.mapVersion) return;
  loadedFor = state.site.mapVersion;
  attempt("judge the map", load);
});

async function load() {
  byId("weak").replaceChildren(element("p", { className: "hint" }, "Judging the map…"));
  const { lines, weak } = await ask("facts");
  state.weakPlaces = Object.values(weak).flat();
  state.weakPlaces.forEach((place, index) => {
    place.number = index + 1;
  });
  showLines(byId("facts"), lines);
  const groups = Object.entries(weak).flatMap(([heading, places]) =>
    [element("h2", {}, heading), element("ul", { className: "rows" }, ...places.map(placeRow))]);
  const none = element("p", {}, "The map shows no place that is clearly worse than the rest.");
  byId("weak").replaceChildren(...groups.length ? groups : [none]);
  redraw();
}

function placeRow({ number, x, y, floor, reason }) {
  const title = floor === null ? `Place ${number}` : `Place ${number}, floor ${floor}`;
  return row(title, reason, {
    Find() {
      if (!state.draft) showFloor(floor);
      map.centreOn([x, y]);
    },
  });
}
