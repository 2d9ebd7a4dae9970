// Draws over the painted ground: axes, supports, loads, structures, water, the slip surface and dimensions.

const INK = {
  axes: "#5a626a",
  text: "#1c2024",
  support: "#0072b2",
  load: "#d55e00",
  water: "#1e90ff",
  slip: "#e6194b",
  equal: "#70777e",
  flow: "#56b4e9",
};
const FONT_SIZE = 11;
// No more corners or shapes than these are labelled.
const MOST_LABELS = 80;

class Overlay {
  /** @param {CanvasRenderingContext2D} context @param {Camera} camera @param {(point: Point) => boolean} isInSight */
  constructor(context, camera, isInSight) {
    this.context = context;
    this.camera = camera;
    this.isInSight = isInSight;
    /** The left, top, right and bottom of each label so far. @type {number[][]} */
    this.taken = [];
    Object.assign(context, {
      font: `${FONT_SIZE}px sans-serif`,
      textAlign: "center",
      textBaseline: "middle",
      lineJoin: "round",
    });
  }

  /** @param {number[][][]} lines Each is a list of pixels. @param {string} colour @param {number[]} dashes */
  stroke(lines, colour, width = 1, dashes = []) {
    Object.assign(this.context, { strokeStyle: colour, lineWidth: width });
    this.context.setLineDash(dashes);
    this.context.beginPath();
    for (const line of lines) line.forEach(([x, y], k) => (k ? this.context.lineTo(x, y) : this.context.moveTo(x, y)));
    this.context.stroke();
    this.context.setLineDash([]);
  }

  /**
   * Writes a text beside a pixel, toward the first of some `ways` where it is within the `room` and meets no other text.
   * Returns whether there was such a way.
   * @param {string} text @param {number[]} at @param {number[][]} ways @param {number[]} room
   */
  label(text, [x, y], ways, room = this.window(), colour = INK.text) {
    const half = [this.context.measureText(text).width / 2 + 2, FONT_SIZE / 2 + 1];
    for (const [dx, dy] of ways) {
      const [u, v] = [x + dx * (half[0] + 3), y + dy * (half[1] + 3)],
        box = [u - half[0], v - half[1], u + half[0], v + half[1]],
        isWithin = box[0] >= room[0] && box[1] >= room[1] && box[2] <= room[2] && box[3] <= room[3];
      if (!isWithin || this.taken.some(own => own[0] < box[2] && box[0] < own[2] && own[1] < box[3] && box[1] < own[3]))
        continue;
      this.taken.push(box);
      this.context.fillStyle = "#fffd";
      this.context.fillRect(box[0], box[1], 2 * half[0], 2 * half[1]);
      this.context.fillStyle = colour;
      this.context.fillText(text, u, v);
      return true;
    }
    return false;
  }

  /** Marks a point with a dot, and names it if there is room. @param {string} text @param {Point} point */
  pin(text, point, colour = INK.text) {
    const at = this.camera.project(point),
      ways = [
        [1, -1],
        [-1, -1],
        [1, 1],
        [-1, 1],
        [0, -1],
        [0, 1],
      ];
    if (!this.label(text, at, ways, this.window(), colour)) return;
    this.context.beginPath();
    this.context.arc(at[0], at[1], 2.2, 0, 2 * Math.PI);
    this.context.fill();
  }

  window() {
    const { left, top, width, height } = this.camera;
    return [left, top, left + width, top + height];
  }

  /** Draws the axes, and keeps all that follows within them. */
  axes() {
    const { left, top, width, height } = this.camera;
    if (sketch.dim === 2) this.rulers();
    else this.edges();
    this.context.beginPath();
    this.context.rect(left, top, width, height);
    this.context.clip();
  }

  /** @param {number} axis */
  title(axis) {
    return "xyz"[axis] + (UNITS.length ? ` [${UNITS.length}]` : "");
  }

  rulers() {
    const [left, top, right, bottom] = this.window(),
      { scale, project } = this.camera,
      whole = [0, 0, right + MARGINS[2], bottom + MARGINS[3]],
      middle = project([0, 0, 0]);
    this.stroke(
      [
        [
          [left, top],
          [left, bottom],
          [right, bottom],
        ],
      ],
      INK.axes,
    );
    this.label(this.title(LEVEL[0]), [(left + right) / 2, whole[3] - 8], [[0, 0]], whole, INK.axes);
    this.label(this.title(sketch.up), [left, 7], [[0, 0]], whole, INK.axes);
    for (const [k, axis] of [LEVEL[0], sketch.up].entries()) {
      const sign = k ? -1 : 1,
        step = roundStep((k ? 28 : farOff(axis) ? 80 : 46) / scale),
        ends = (k ? [bottom, top] : [left, right]).map(
          pixel => sketch.middle[axis] + (sign * (pixel - middle[k])) / scale,
        );
      for (let tick = Math.ceil(ends[0] / step); tick * step <= ends[1]; tick++) {
        const pixel = middle[k] + sign * scale * (tick * step - sketch.middle[axis]),
          [from, to] = [0, 3].map(length => (k ? [left - length, pixel] : [pixel, bottom + length]));
        this.stroke([[from, to]], INK.axes);
        this.label(written(tick * step, step), from, [k ? [-1, 0] : [0, 1]], whole, INK.axes);
      }
    }
  }

  /** Graduates one edge of the box around a solid for each axis, where the solid does not hide it. */
  edges() {
    const { project } = this.camera,
      middle = project([0, 0, 0]);
    for (const axis of AXES) {
      const corners = [
        [-1, -1],
        [-1, 1],
        [1, -1],
        [1, 1],
      ].map(signs => sketch.size.map((size, i) => (i === axis ? 0 : 0.5 * size * signs[(i + 2 - axis) % 3])));
      const centre = greatest(corners, own =>
        axis === sketch.up ? -project(own)[0] : project(own)[1] - 1e-3 * project(own)[2],
      );
      /** @param {number} place */
      const pixel = place => project(centre.map((x, i) => (i === axis ? place - sketch.middle[axis] : x)));
      const [low, high] = [-0.5, 0.5].map(share => sketch.middle[axis] + share * sketch.size[axis]),
        [from, to] = [pixel(low), pixel(high)],
        length = Math.hypot(to[0] - from[0], to[1] - from[1]);
      if (length < 15) continue;
      const normal = [(from[1] - to[1]) / length, (to[0] - from[0]) / length],
        outward = normal.map(
          x => x * (Math.sign(normal[0] * (from[0] - middle[0]) + normal[1] * (from[1] - middle[1])) || 1),
        ),
        step = roundStep(((farOff(axis) ? 70 : 34) * (high - low)) / length);
      /** @param {number[]} at @param {number} by */
      const off = (at, by) => outward.map((x, k) => at[k] + by * x);
      this.stroke([[from, to]], INK.axes);
      for (let tick = Math.ceil(low / step - 1e-6); tick <= high / step + 1e-6; tick++) {
        const at = pixel(tick * step);
        this.stroke([[at, off(at, 4)]], INK.axes);
        this.label(written(tick * step, step), off(at, 1), [outward], this.window(), INK.axes);
      }
      const places = [
        [0.5, 22],
        [0.5, 36],
        [1.1, 0],
        [0.5, 8],
      ].map(([share, by]) => off(between(from, to, share), by));
      places.some(at => this.label(this.title(axis), at, [outward, [0, -1]], this.window(), INK.axes));
    }
  }

  /** Returns the pixel that lies so far from a point's own, along a direction. @param {Point} point @param {number[]} direction @param {number} length */
  toward(point, direction, length) {
    return this.camera.project(point.map((x, i) => x + (length / this.camera.scale) * direction[i]));
  }

  /** Draws the water table and the structures, which are dashed where a solid hides them. @param {Marks} marks */
  lines({ members = [], table = [] }) {
    /** @param {number[][]} line */
    const pixels = line => line.map(place => this.camera.project(fromPlace(place)));
    /** @param {number[][]} ends */
    const isSeen = ends => sketch.dim === 2 || ends.every(end => this.isInSight(fromPlace(end)));
    this.stroke([pixels(table)], INK.water, 1.3, [6, 3]);
    if (sketch.dim === 2) this.stroke(members.map(pixels), "#fff", 3.2);
    else this.stroke(members.filter(ends => !isSeen(ends)).map(pixels), "#1c202466", 0.8, [3, 2]);
    this.stroke(members.filter(isSeen).map(pixels), INK.text, sketch.dim === 2 ? 1.8 : 0.8);
  }

  /** Draws the supports and the loads. @param {Marks} marks */
  forces({ supports, loads }) {
    /** @param {number[][][]} list */
    const seen = list =>
      list.map(([place, direction]) => [fromPlace(place), direction]).filter(own => this.isInSight(own[0]));
    this.stroke(
      seen(supports).map(([point, along]) => [-4, 4].map(by => this.toward(point, along, by))),
      INK.support,
      1.1,
    );
    const arrows = seen(loads).flatMap(([point, along]) => {
      const [[x, y], tail] = [0, -15].map(by => this.toward(point, along, by)),
        [dx, dy] = [0.25 * (tail[0] - x), 0.25 * (tail[1] - y)];
      return [
        [tail, [x, y]],
        [
          [x + dx - dy / 2, y + dy + dx / 2],
          [x, y],
          [x + dx + dy / 2, y + dy - dx / 2],
        ],
      ];
    });
    this.stroke(arrows, INK.load, 1.1);
  }

  /** Draws the lines of a flow net that are in sight. @param {Net} net */
  net({ origin, along, step, equal, flow, outline, surface }) {
    /** @param {number[]} steps */
    const point = ([across, up]) =>
      fromPlace(origin.map((x, i) => x + step * (i === along ? across : i === sketch.up ? up : 0)));
    // The cut lies a rounding error from the section, so sight is judged just behind it.
    /** @param {Point} own */
    const isSeen = own =>
      sketch.dim === 2 || this.isInSight(own.map((x, i) => (i === along || i === sketch.up ? x : x + step)));
    /** @param {number[][][]} pieces */
    const pixels = pieces =>
      pieces
        .map(ends => ends.map(point))
        .filter(ends => ends.every(isSeen))
        .map(ends => ends.map(this.camera.project));
    this.stroke(pixels(equal), INK.equal);
    this.stroke(pixels(flow), INK.flow);
    this.stroke(pixels(outline), INK.text);
    this.stroke(pixels(surface), INK.support, 2.5);
  }

  /** @param {Slip} slip */
  slip({ parts, entry, exit, isClosed }) {
    if (sketch.dim === 2)
      this.stroke(
        parts.map(part => part.map(this.camera.project)),
        INK.slip,
        1.3,
        [5, 3],
      );
    if (isClosed) return;
    this.pin("entry", entry, INK.slip);
    this.pin("exit", exit, INK.slip);
  }

  /** Draws the named shapes of a plane model, and gives the coordinates of their corners and of the ground's.
   * @param {Ground} ground @param {{ name: string, lines: Point[][] }[]} shapes */
  dimensions(ground, shapes) {
    const { project } = this.camera;
    this.stroke(
      ground.outline.map(side => side.map(own => project(pointOf(own)))),
      INK.axes,
    );
    this.stroke(
      shapes.flatMap(own => own.lines.map(line => line.map(project))),
      INK.text,
      1,
      [4, 3],
    );
    const drawn = shapes.flatMap(own => own.lines.filter(line => line.length <= 13).flat()),
      corners = new Map([...cornersOf(ground), ...drawn].map(point => [writtenPlace(point), point]));
    for (const [text, point] of [...corners].slice(0, MOST_LABELS)) this.pin(text, point);
    for (const { name, lines } of shapes.filter(own => own.lines.length > 0).slice(0, MOST_LABELS)) {
      const ends = [Math.min, Math.max].map(pick => [0, 1, 2].map(i => pick(...lines[0].map(point => point[i]))));
      this.label(
        name,
        project(between(ends[0], ends[1], 0.5)),
        [
          [0, 0],
          [1, 0],
          [0, 1],
          [-1, 0],
          [0, -1],
        ],
        this.window(),
        INK.support,
      );
    }
  }
}

/** Returns the least of 1, 2 and 5 times a power of ten that is not below `least`. @param {number} least */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find(own => own * power >= least) ?? 10);
}

/** Returns the points at which the outline of a material turns by over 15 degrees. @param {Ground} ground */
function cornersOf(ground) {
  /** @type {Map<number, number[]>} */
  const angles = new Map();
  for (const [from, to] of ground.outline.flatMap(([a, b]) => [
    [a, b],
    [b, a],
  ])) {
    const [start, end] = [pointOf(from), pointOf(to)];
    angles.set(from, [...(angles.get(from) ?? []), Math.atan2(end[1] - start[1], end[0] - start[0])]);
  }
  return [...angles].filter(([, [a, b]]) => Math.cos(a - b) > -0.966).map(([vertex]) => pointOf(vertex));
}
