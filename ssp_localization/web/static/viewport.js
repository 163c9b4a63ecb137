// Panning and zooming an SVG element by mouse, touch and keyboard.
// Coordinates go to the screen here rather than in SVG, whose numbers are too coarse for UTM.

import { element } from "./dom.js";
import { redraw } from "./state.js";

const CLICK_SLACK = 6; // pixels that a pointer may move and still count as a click
const MARGIN = 0.94; // the share of the pane that a fitted view fills
const ZOOM_STEP = 1.5;
const ZOOM_RANGE = [0.2, 500]; // times the fitted view
const ARROWS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };

export function transformed(matrix, [x, y]) {
  return [matrix.a * x + matrix.c * y + matrix.e, matrix.b * x + matrix.d * y + matrix.f];
}

export class Viewport {
  matrix = new DOMMatrix(); // from the content's coordinates to the pane's pixels
  onClick = () => {};
  #pointers = new Map();
  #travel = 0;
  #home = null;
  #homeScale = 1;
  #isAtHome = true;

  constructor(svg) {
    this.svg = svg;
    svg.addEventListener("pointerdown", (event) => this.#press(event));
    svg.addEventListener("pointermove", (event) => this.#drag(event));
    svg.addEventListener("pointerup", (event) => this.#release(event));
    svg.addEventListener("pointercancel", (event) => this.#pointers.delete(event.pointerId));
    svg.addEventListener("keydown", (event) => this.#key(event));
    svg.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    const button = (text, title, onclick) => element("button", { title, onclick }, text);
    svg.after(element("div", { className: "zoom" },
      button("+", "Zoom in", () => this.#zoom(ZOOM_STEP)),
      button("−", "Zoom out", () => this.#zoom(1 / ZOOM_STEP)),
      button("Fit", "Show everything", () => this.#goHome())));
    new ResizeObserver(() => this.#isAtHome && this.#goHome()).observe(svg.parentElement);
  }

  get scale() {
    return Math.hypot(this.matrix.a, this.matrix.b);
  }

  toScreen(point) {
    return transformed(this.matrix, point);
  }

  /** Show all the points, after turning or flipping them by `orientation`. */
  fit(points, orientation = new DOMMatrix()) {
    this.#home = { points, orientation };
    this.#goHome();
  }

  centreOn(point) {
    const [x, y] = this.toScreen(point);
    const [middleX, middleY] = this.#middle();
    this.#pan(middleX - x, middleY - y);
  }

  #goHome() {
    const [middleX, middleY] = this.#middle();
    this.#isAtHome = true;
    if (!this.#home || !middleX || !middleY) return;
    const turned = this.#home.points.map((point) => transformed(this.#home.orientation, point));
    const [[left, right], [top, bottom]] = [0, 1].map((axis) => {
      const values = turned.map((point) => point[axis]);
      return [Math.min(...values), Math.max(...values)];
    });
    const scale = 2 * MARGIN * Math.min(middleX / (right - left), middleY / (bottom - top));
    this.matrix = new DOMMatrix().translate(middleX, middleY).scale(scale)
      .translate(-(left + right) / 2, -(top + bottom) / 2).multiply(this.#home.orientation);
    this.#homeScale = this.scale;
    redraw();
  }

  #middle() {
    const { width, height } = this.svg.getBoundingClientRect();
    return [width / 2, height / 2];
  }

  #place(event) {
    const { left, top } = this.svg.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  #pan(x, y) {
    this.#change(new DOMMatrix().translate(x, y));
  }

  #zoom(factor, [x, y] = this.#middle()) {
    const [least, most] = ZOOM_RANGE.map((limit) => limit * this.#homeScale / this.scale);
    const allowed = Math.min(Math.max(factor, least), most);
    this.#change(new DOMMatrix().translate(x, y).scale(allowed).translate(-x, -y));
  }

  #change(onScreen) {
    this.matrix = onScreen.multiply(this.matrix);
    this.#isAtHome = false;
    redraw();
  }

  #press(event) {
    if (event.button) return;
    this.svg.setPointerCapture(event.pointerId);
    this.#travel = this.#pointers.size ? Infinity : 0;
    this.#pointers.set(event.pointerId, this.#place(event));
  }

  #drag(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before) return;
    const now = this.#place(event);
    const distance = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);
    const [, otherFinger] = [...this.#pointers].find(([id]) => id !== event.pointerId) ?? [];
    this.#pointers.set(event.pointerId, now);
    this.#travel += distance(now, before);
    if (this.#travel <= CLICK_SLACK) return;
    if (otherFinger) {
      this.#zoom(distance(now, otherFinger) / distance(before, otherFinger) || 1, otherFinger);
    } else {
      this.#pan(now[0] - before[0], now[1] - before[1]);
    }
  }

  #release(event) {
    if (this.#pointers.delete(event.pointerId) && this.#travel <= CLICK_SLACK) {
      this.onClick(transformed(this.matrix.inverse(), this.#place(event)));
    }
  }

  #wheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    this.#zoom(Math.exp(-pixels / 400), this.#place(event));
  }

  #key(event) {
    if (event.key in ARROWS) this.#pan(...ARROWS[event.key]);
    else if (event.key === "+" || event.key === "=") this.#zoom(ZOOM_STEP);
    else if (event.key === "-") this.#zoom(1 / ZOOM_STEP);
    else return;
    event.preventDefault();
  }
}
