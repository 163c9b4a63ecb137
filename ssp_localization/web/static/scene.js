// Drawing the site: the plan, a layer of the radio map, rooms, points, robots and the draft.

import { address, byId, element, shape } from "./dom.js";
import { currentFloor, isOnFloor, on, redraw, state } from "./state.js";
import { Viewport, transformed } from "./viewport.js";

export const map = new Viewport(byId("map")); // in metres
export const picture = new Viewport(byId("picture")); // in the plan's pixels

const ARROW = "M15 0L5 7.5A9 9 0 1 1 5 -7.5Z";
// A room's name is shown if a corner lies this many pixels from its middle, so that few overlap.
const LEAST_NAMED = 24;
const CIRCLE = Array.from({ length: 32 }, (_, step) => step * Math.PI / 16);

const choices = byId("layers").elements;
const image = (className) => shape("image", { class: className, preserveAspectRatio: "none" });
const [planImage, radioImage, pictureImage] = [image("plan"), image("radio"), image("plan")];
const [overlay, pictureOverlay] = [shape("g"), shape("g")];
map.svg.append(planImage, radioImage, overlay);
picture.svg.append(pictureImage, pictureOverlay);

let fittedTo = "";

on("site", () => {
  const { box, plan } = currentFloor();
  const view = JSON.stringify([state.floor, box, plan?.matrix]);
  if (view !== fittedTo) fitMap(box, plan);
  fittedTo = view;
});
on("draw", draw);
byId("layers").addEventListener("input", (event) => {
  if (event.target === choices.bssid) choices.layer.value = "level";
  redraw();
});

export const cornersOf = ([width, height]) => [[0, 0], [width, 0], [width, height], [0, height]];

/** A placed plan is shown upright, whichever way the map's axes point. */
function fitMap([left, bottom, right, top], plan) {
  if (!plan?.matrix) {
    map.fit([[left, bottom], [right, top]], new DOMMatrix().flipY());
    return;
  }
  const placement = new DOMMatrix(plan.matrix);
  const corners = cornersOf(plan.size).map((corner) => transformed(placement, corner));
  map.fit([...corners, [(left + right) / 2, (bottom + top) / 2]], placement.inverse());
}

export const shownLayer = () => (state.tab === "quality" ? "error" : choices.layer.value);

function draw() {
  const { site, draft } = state;
  const isPlacing = draft?.section === "plans";
  const layer = isPlacing ? "ground" : shownLayer();
  drawPlan(isPlacing ? draft.fit : choices.plan.checked && currentFloor().plan);
  drawLayer(layer);
  drawLegend(site.scales[layer]);
  drawRuler();
  const isShown = (entry) => choices.rooms.checked && !isPlacing && isOnFloor(entry)
    && JSON.stringify(entry) !== JSON.stringify(draft?.before);
  overlay.replaceChildren(
    ...site.rooms.filter(isShown).map(room),
    ...site.labels.filter(isShown).map(({ name, position }) => label(name, position)),
    ...site.points.filter(isShown).map(namedPoint),
    ...(draft ? [sketch(draft)] : [
      ...state.routes.map((frames) => path("route", frames)),
      ...state.weakPlaces.filter((place) => layer === "error" && isOnFloor(place))
        .map((place) => pin(map, [place.x, place.y], place.number)),
      ...state.robots.filter((each) => each.position && isOnFloor(each)).map(robot),
    ]));
  if (isPlacing) drawPicture(draft);
}

function show(target, url, [width, height], matrix) {
  if (target.getAttribute("href") !== url) target.setAttribute("href", url);
  const { a, b, c, d, e, f } = matrix;
  target.setAttribute("width", width);
  target.setAttribute("height", height);
  target.setAttribute("transform", `matrix(${[a, b, c, d, e, f]})`);
}

const planAddress = () => address("plan", { floor: state.floor, v: currentFloor().plan?.version });

function drawPlan(fit) {
  planImage.toggleAttribute("hidden", !fit?.matrix);
  if (!fit?.matrix) return;
  show(planImage, planAddress(), fit.size, map.matrix.multiply(new DOMMatrix(fit.matrix)));
}

function drawLayer(layer) {
  radioImage.toggleAttribute("hidden", !layer);
  if (!layer) return;
  const [left, bottom, right, top] = currentFloor().box;
  const bssid = layer === "level" ? choices.bssid.value : null;
  const url = address(`layers/${layer}`, { floor: state.floor, bssid, v: state.site.mapVersion });
  show(radioImage, url, [right - left, top - bottom], map.matrix.translate(left, top).flipY());
  radioImage.classList.toggle("faint", layer === "ground" && !planImage.hasAttribute("hidden"));
}

function drawLegend(scale) {
  byId("legend").hidden = !scale;
  if (!scale) return;
  const [title, bar, ticks] = byId("legend").children;
  title.textContent = scale.label;
  bar.style.background = `linear-gradient(90deg, ${scale.colours})`;
  ticks.replaceChildren(...scale.ticks.map((tick) => element("li", {}, tick)));
}

function drawRuler() {
  const longest = 110 / map.scale;
  const decade = 10 ** Math.floor(Math.log10(longest));
  const metres = decade * [5, 2, 1].find((step) => step * decade <= longest);
  byId("ruler").textContent = `${Number(metres.toPrecision(1))} m`;
  byId("ruler").style.width = `${metres * map.scale}px`;
}

function drawPicture(draft) {
  show(pictureImage, planAddress(), draft.fit.size, picture.matrix);
  const pins = draft.marks.map((pair, index) => pair.pixel && pin(picture, pair.pixel, index + 1));
  pictureOverlay.replaceChildren(shape("g", { class: "draft" }, ...pins.filter(Boolean)));
}

const onScreen = (positions) => positions.map((position) => map.toScreen(position)).join(" ");

function label(text, position, below = 0) {
  const [x, y] = map.toScreen(position);
  return shape("text", { x, y: y + below }, text);
}

/** An SVG transform to a position, turned to a heading in radians. */
function placed([x, y], yaw = 0) {
  const [here, ahead] = [[x, y], [x + Math.cos(yaw), y + Math.sin(yaw)]].map((p) => map.toScreen(p));
  const degrees = Math.atan2(ahead[1] - here[1], ahead[0] - here[0]) * 180 / Math.PI;
  return `translate(${here}) rotate(${degrees})`;
}

function pin(viewport, position, text) {
  return shape("g", { class: "pin", transform: `translate(${viewport.toScreen(position)})` },
    shape("circle", { r: text ? 10 : 5 }), shape("text", {}, text));
}

function room({ name, corners }) {
  const mean = (axis) => corners.reduce((sum, corner) => sum + corner[axis], 0) / corners.length;
  const middle = [mean(0), mean(1)];
  const reach = Math.max(...corners.map(([x, y]) => Math.hypot(x - middle[0], y - middle[1])));
  const labels = reach * map.scale > LEAST_NAMED ? [label(name, middle)] : [];
  return shape("g", { class: "room" }, shape("polygon", { points: onScreen(corners) }), ...labels);
}

function namedPoint({ name, position, yaw }) {
  const points = yaw === undefined ? "8,0 0,8 -8,0 0,-8" : "12,0 -7,8 -3,0 -7,-8";
  return shape("g", { class: "point" },
    shape("polygon", { points, transform: placed(position, yaw) }), label(name, position, 20));
}

/** A line through the spots on this floor, broken where they leave it or a new run starts. */
function path(className, spots) {
  const isDrawn = (spot) => spot?.position && isOnFloor(spot);
  const steps = spots.map((spot, index) => {
    const goesOn = isDrawn(spots[index - 1]) && spots[index - 1].run === spot.run;
    return isDrawn(spot) ? `${goesOn ? "L" : "M"}${map.toScreen(spot.position)}` : "";
  });
  return shape("path", { class: className, fill: "none", d: steps.join("") });
}

function robot({ name, position, yaw, ellipse, status, trail, silence }) {
  const group = shape("g", { class: silence ? "robot stale" : "robot" });
  group.style.setProperty("--colour", state.site.colours[status]);
  if (choices.trails.checked) group.append(path("trail", trail));
  if (ellipse && !silence) {
    const outline = CIRCLE.map((angle) => position.map((centre, axis) =>
      centre + ellipse[0][axis] * Math.cos(angle) + ellipse[1][axis] * Math.sin(angle)));
    group.append(shape("polygon", { class: "ellipse", points: onScreen(outline) }));
  }
  const body = { class: "body", transform: placed(position, yaw) };
  group.append(
    yaw === undefined ? shape("circle", { ...body, r: 9 }) : shape("path", { ...body, d: ARROW }),
    label(silence ? `${name} (stale)` : name, position, -22));
  return group;
}

function sketch({ section, marks, fit }) {
  const group = shape("g", { class: "draft" });
  const line = (from, to) => {
    const [[x1, y1], [x2, y2]] = [map.toScreen(from), map.toScreen(to)];
    return shape("line", { x1, y1, x2, y2 });
  };
  if (section === "plans") {
    marks.forEach(({ pixel, position }, index) => {
      if (!position) return;
      if (pixel && fit.matrix) {
        group.append(line(position, transformed(new DOMMatrix(fit.matrix), pixel)));
      }
      group.append(pin(map, position, index + 1));
    });
  } else {
    group.append(shape("polygon", { points: onScreen(marks) }));
    const dots = section === "rooms" ? marks : marks.slice(0, 1);
    group.append(...dots.map((mark) => pin(map, mark, "")));
  }
  return group;
}
