// A canvas that pans and zooms over points, for the two maps. One point can be selected, by a click,
// a tap, the keyboard or two buttons, and is described under the canvas, where no drag can misplace it.

/** @typedef {{ x: number, y: number }} Point */
/** @typedef {{ context: CanvasRenderingContext2D, view: d3.ZoomTransform, width: number, height: number }} Frame */

/** @template {Point} P */
class Plane {
  #canvas = element("canvas", "");
  #readout = element("div", "");
  #selection = d3.select(this.#canvas);
  /** @type {d3.ZoomBehavior<HTMLCanvasElement, unknown>} */
  #zoom = d3.zoom();
  #refit = () => {};
  /** @type {P[]} */
  #points = [];
  /** @type {P | undefined} */
  #selected;
  /** The order of Next and Previous: outwards from where the user began. Empty until it is needed. @type {P[]} */
  #stepOrder = [];
  #paint;
  #describe;
  redraw = oncePerFrame(() => this.#draw());

  /**
   * @param {HTMLElement} host
   * @param {{ label: string, maxZoom: number, paint: (frame: Frame) => void, describe: (point: P) => string[] }} options
   */
  constructor(host, { label, maxZoom, paint, describe }) {
    this.#paint = paint;
    this.#describe = describe;
    Object.assign(this.#canvas, { tabIndex: 0, role: "application", ariaLabel: label });
    this.#readout.role = "status";
    /** @param {string} symbol @param {string} title @param {() => void} action */
    const control = (symbol, title, action) => Object.assign(button(symbol, action), { title, ariaLabel: title });
    /** @param {number} factor */
    const zoomBy = (factor) => () => this.#zoom.scaleBy(this.#selection, factor, this.#zoomCentre());
    const zoomButtons = element("div", "buttons zoom",
      control("+", "Zoom in", zoomBy(2)),
      control("−", "Zoom out", zoomBy(0.5)),
      control("↺", "Reset the view", () => this.#refit()));
    const stepButtons = element("div", "buttons", control("‹", "Previous place", () => this.#advance(-1)), control("›", "Next place", () => this.#advance(1)));
    host.append(element("div", "plane", this.#canvas, zoomButtons), element("div", "readout", stepButtons, this.#readout));

    this.#zoom.scaleExtent([0.2, maxZoom]).clickDistance(4).filter((event) => this.#acceptsGesture(event)).on("zoom", (event) => {
      if (event.sourceEvent) this.#stepOrder = [];
      hideTooltip();
      this.redraw();
    });
    this.#selection.call(this.#zoom);
    this.#canvas.addEventListener("click", (event) => {
      this.#canvas.focus({ preventScroll: true });
      this.select(this.#pointUnder(event, 24));
    });
    onKeys(this.#canvas, {
      ...arrowKeys((right, down) => this.#pan(right, down)),
      "+": zoomBy(2),
      "=": zoomBy(2),
      "-": zoomBy(0.5),
      Home: () => this.#refit(),
      Enter: (event) => this.#advance(event.shiftKey ? -1 : 1),
      Escape: () => this.select(undefined),
    });
    addTooltip(this.#canvas, (event) => {
      const point = this.#pointUnder(event, 12);
      return point ? describe(point) : [];
    });
    this.select(undefined);
    onWidth(host, () => this.#refit());
  }

  /** The wheel and one finger scroll the page until the plane has been clicked. @param {MouseEvent & TouchEvent} event */
  #acceptsGesture(event) {
    const active = document.activeElement === this.#canvas;
    if (event.type === "wheel") return active || event.ctrlKey;
    if (event.type === "touchstart") return active || event.touches.length > 1;
    return !event.button;
  }

  get #view() {
    return d3.zoomTransform(this.#canvas);
  }

  /** @returns {[number, number]} */
  get #middle() {
    return [this.#canvas.clientWidth / 2, this.#canvas.clientHeight / 2];
  }

  /** Gives a point's pixel, unless it is out of view. @param {Point | undefined} point */
  #pixelOf(point) {
    const pixel = point && this.#view.apply([point.x, point.y]);
    return pixel?.every((value, axis) => value >= 0 && value <= 2 * this.#middle[axis]) ? pixel : undefined;
  }

  #zoomCentre() {
    return this.#pixelOf(this.#selected) ?? this.#middle;
  }

  /** @param {MouseEvent} event @param {number} reach In pixels. */
  #pointUnder(event, reach) {
    const [x, y] = this.#view.invert(d3.pointer(event, this.#canvas));
    const nearest = d3.least(this.#points, (point) => Math.hypot(point.x - x, point.y - y));
    return nearest && Math.hypot(nearest.x - x, nearest.y - y) * this.#view.k <= reach ? nearest : undefined;
  }

  /** @param {number} right @param {number} down */
  #pan(right, down) {
    const distance = 80 / this.#view.k;
    this.#zoom.translateBy(this.#selection, -right * distance, -down * distance);
    this.select(undefined);
  }

  /** Reaches every point in turn, even those that lie on top of each other. @param {number} direction */
  #advance(direction) {
    if (this.#points.length === 0) return;
    const current = this.#pixelOf(this.#selected) && this.#selected;
    if (this.#stepOrder.length === 0) {
      const [x, y] = this.#view.invert(this.#zoomCentre());
      this.#stepOrder = d3.sort(this.#points, (point) => point !== current, (point) => Math.hypot(point.x - x, point.y - y));
    }
    const next = this.#stepOrder[current ? (this.#stepOrder.indexOf(current) + direction + this.#stepOrder.length) % this.#stepOrder.length : 0];
    if (!this.#pixelOf(next)) this.#zoom.translateTo(this.#selection, next.x, next.y);
    this.#mark(next);
  }

  /** @param {P | undefined} point */
  #mark(point) {
    this.#selected = point;
    const [title, ...details] = point ? this.#describe(point) : ["", "Select a place, or step through them with these buttons."];
    this.#readout.replaceChildren(element("bdi", "strong", title), ...details.map((line) => element("bdi", "note", line)));
    this.redraw();
  }

  /** @param {P | undefined} point */
  select(point) {
    this.#stepOrder = [];
    this.#mark(point);
  }

  /** Sets the points that can be selected. @param {P[]} points */
  setPoints(points) {
    this.#points = points;
    this.select(points.find((point) => point === this.#selected));
  }

  /** Brings points into view. @param {Point[]} points @param {number} least The narrowest stretch to show. */
  fit(points, least) {
    const [left = 0, right = 0] = d3.extent(points, (point) => point.x);
    const [top = 0, bottom = 0] = d3.extent(points, (point) => point.y);
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    const scale = 0.9 * Math.min(width / Math.max(right - left, least), height / Math.max(bottom - top, least));
    const view = d3.zoomIdentity.translate(width / 2, height / 2).scale(scale);
    this.#zoom.transform(this.#selection, view.translate(-(left + right) / 2, -(top + bottom) / 2));
    this.select(undefined);
  }

  /** Fits now, and again on a reset or a new width. @param {Point[]} points @param {number} least */
  setHome(points, least) {
    this.#refit = () => this.fit(points, least);
    this.#refit();
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    Object.assign(this.#canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const context = /** @type {CanvasRenderingContext2D} */ (this.#canvas.getContext("2d"));
    context.scale(devicePixelRatio, devicePixelRatio);
    this.#paint({ context, view: this.#view, width, height });
    const pixel = this.#pixelOf(this.#selected);
    if (!pixel) return;
    Object.assign(context, { globalAlpha: 1, strokeStyle: colour("ink"), lineWidth: 2.5 });
    context.beginPath();
    context.arc(...pixel, 11, 0, 2 * Math.PI);
    context.stroke();
  }
}

/**
 * Writes labels on a halo. One that would cover an earlier one is left out, or moved a line if it is highlighted.
 * @param {Frame} frame @param {(Point & { text: string, ink: string, highlighted?: boolean })[]} labels
 * @param {string} style @param {number} spacing
 */
function paintLabels({ context, view, width, height }, labels, style, spacing) {
  const lineHeight = 15;
  /** @type {(Point & { half: number })[]} */
  const taken = [];
  Object.assign(context, { font: `${style} system-ui, sans-serif`, textAlign: "center", textBaseline: "middle" });
  Object.assign(context, { globalAlpha: 1, lineJoin: "round", lineWidth: 3, strokeStyle: "#fffe" });
  for (const { text, ink, highlighted, ...at } of labels) {
    const [centre, middle] = view.apply([at.x, at.y]);
    if (centre < 0 || centre > width || middle < 0 || middle > height) continue;
    const half = context.measureText(text).width / 2 + 3;
    const x = Math.min(Math.max(centre, half), width - half);
    const gap = highlighted ? -1 : spacing;
    /** @param {number} y */
    const isFree = (y) =>
      taken.every((other) => Math.abs(other.x - x) > other.half + half + gap || Math.abs(other.y - y) > lineHeight + gap);
    const y = (highlighted ? [0, 1, -1, 2, -2] : [0]).map((lines) => middle + lines * lineHeight).find(isFree);
    if (y === undefined) continue;
    taken.push({ x, y, half });
    context.fillStyle = ink;
    context.strokeText(text, x, y);
    context.fillText(text, x, y);
  }
}
