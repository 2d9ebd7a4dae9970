// Builds the figures, and draws each when it comes into sight or is printed.

const SOILS = [
  [221, 204, 153],
  [153, 187, 204],
  [187, 170, 204],
  [170, 204, 153],
  [221, 170, 153],
  [187, 187, 187],
  [153, 204, 196],
  [204, 187, 102],
];
// This is the colour of the ground under a flow net.
const PAPER = [247, 244, 236];
// On paper a figure is this many pixels wide if it has a row of its own, and has so many dots for each.
const PRINTED = { width: 680, density: 2.2 };
const MATERIALS = [...document.querySelectorAll("#materials td:first-child")];

/**
 * What a figure shows. It puts a value into words, draws over the ground, and may overrule the reader's settings.
 * @typedef {Omit<Scene, "camera" | "settings"> & { settings?: Settings, say: (value: number) => string, decorate: (overlay: Overlay) => void }} Subject
 */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Element} parent @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 */
function add(parent, tag, properties = {}) {
  const element = parent.appendChild(document.createElement(tag));
  Object.assign(element, properties);
  return element;
}

/** @type {Map<Element, Figure>} */
const figures = new Map();
const watcher = new IntersectionObserver(
  entries => entries.forEach(entry => figures.get(entry.target)?.see(entry.isIntersecting)),
  { rootMargin: "200px" },
);

/** The facets of the figure that was last read from, since the pointer will move on within it. */
let picked = {
  figure: /** @type {Figure | undefined} */ (undefined),
  facets: /** @type {Corner[][]} */ ([]),
  say: (/** @type {number} */ value) => `${value}`,
};

class Figure {
  /** @param {HTMLElement} box @param {(settings: Settings) => Subject} subject @param {boolean} isSmooth Whether its values vary within a cell. */
  constructor(box, subject, isSmooth, isWhole = false) {
    this.subject = subject;
    this.isSmooth = isSmooth;
    this.isWhole = isWhole;
    this.isStale = true;
    this.isInSight = false;
    const ariaLabel = "A picture of the model. Arrows move it, + and - zoom it, and 0 resets it.";
    this.canvas = add(box, "canvas", { tabIndex: 0, ariaLabel, width: 0, height: 0 });
    this.readout = add(box, "output");
    figures.set(this.canvas, this);
    watcher.observe(this.canvas);
    listen(this.canvas, { frame: () => this.camera(), moved: () => changed(this), read: pixel => this.read(pixel) });
  }

  camera(width = this.canvas.clientWidth) {
    return cameraFor([width, heightFor(width)]);
  }

  /** Gives the canvas its height before it is drawn, so that the page does not jump. @param {number} width */
  fit(width) {
    this.canvas.style.aspectRatio = `${width} / ${heightFor(width)}`;
  }

  /** @param {boolean} isInSight */
  see(isInSight) {
    this.isInSight = isInSight;
    if (isInSight && this.isStale) this.draw();
  }

  draw(width = this.canvas.clientWidth, density = Math.min(2, Math.max(1.5, devicePixelRatio))) {
    if (width < 120) return;
    const settings = readSettings(),
      scene = { settings, ...this.subject(settings), camera: this.camera(width) };
    this.fit(width);
    Object.assign(this.canvas, { width: Math.round(density * width), height: Math.round(density * heightFor(width)) });
    const context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d")),
      isInSight = paint(context, scene, density);
    context.scale(density, density);
    const overlay = new Overlay(context, scene.camera, isInSight);
    overlay.axes();
    scene.decorate(overlay);
    this.isStale = false;
  }

  /** Says what is at a pixel. @param {number[]} pixel */
  read(pixel) {
    const camera = this.camera();
    if (picked.figure !== this) {
      const settings = readSettings(),
        subject = this.subject(settings);
      picked = { figure: this, facets: facetsOf({ settings, ...subject, camera }), say: subject.say };
    }
    const isWithin = pixel[0] >= camera.left && pixel[1] >= camera.top && pixel[1] <= camera.top + camera.height,
      hit = isWithin ? pick(picked.facets, pixel) : undefined,
      node =
        hit?.node &&
        `\nAt the node ${writtenPlace(hit.node.point)}${this.isSmooth ? `: ${picked.say(hit.node.value)}` : ""}`;
    this.readout.value = hit
      ? `At ${writtenPlace(hit.point, 0.5 / camera.scale)}: ${picked.say(hit.value)}${node ?? ""}`
      : "";
  }
}

let isWaiting = false,
  settling = 0;

/** Draws the figures again. While the reader moves `one`, the others wait for that to rest. @param {Figure} [one] */
function changed(one) {
  picked.figure = undefined;
  document.body.classList.toggle("zoomed", view.zoom > 1 || sketch.dim === 3);
  for (const figure of figures.values()) {
    figure.isStale = true;
    figure.readout.value = "";
  }
  clearTimeout(settling);
  settling = setTimeout(() => figures.forEach(figure => figure.see(figure.isInSight)), one ? 150 : 0);
  if (!one || isWaiting) return;
  isWaiting = true;
  requestAnimationFrame(() => {
    isWaiting = false;
    one.see(true);
  });
}

/** @param {Drawing | undefined} drawing */
function materialsOf(drawing) {
  return drawing?.materials ? bytes(drawing.materials) : firstMaterials;
}

/** Colours the ground of a stage by its materials, or else all the ground. @param {Drawing | undefined} drawing @param {Settings} settings */
function byMaterial(drawing, { hidden }) {
  const values = materialsOf(drawing);
  return {
    ground: groundOf(drawing?.runs ?? [sketch.count], values, hidden),
    values,
    colour: (/** @type {number} */ value) => SOILS[Math.round(value) % SOILS.length],
    say: (/** @type {number} */ value) => MATERIALS[Math.round(value)]?.textContent ?? "",
  };
}

/** @param {Element} parent @param {string} colour */
function addSwatch(parent, colour) {
  const swatch = add(parent, "span", { className: "swatch" });
  swatch.style.background = colour;
  return swatch;
}

/** Adds a key of colours. @param {Element} box @param {(string | false | undefined)[][]} entries Each is a colour and its meaning, if it is used. */
function addKey(box, entries) {
  const key = add(box, "small", { className: "key" }),
    soils = MATERIALS.slice(0, SOILS.length).map((cell, k) => [`rgb(${SOILS[k]})`, cell.textContent]);
  for (const [colour, text] of [...soils, ...entries]) {
    if (colour && text) addSwatch(add(key, "span"), colour).after(text);
  }
}

/** Adds the ground of a stage, with its supports, loads, structures and water. @param {Element} row @param {Drawing} drawing */
function addState(row, drawing) {
  const box = add(row, "figure", { className: "state" }),
    { marks } = drawing;
  add(box, "figcaption", { textContent: "ground, supports and loads" });
  /** @param {Overlay} overlay */
  const decorate = overlay => {
    overlay.lines(marks);
    overlay.forces(marks);
  };
  new Figure(box, settings => ({ ...byMaterial(drawing, settings), decorate }), false);
  addKey(box, [
    [INK.support, marks.supports.length > 0 && "held along the stroke"],
    [INK.load, marks.loads.length > 0 && "load or movement"],
    [INK.text, !!marks.members?.length && "structure"],
    [INK.water, !!marks.table?.length && "water table"],
  ]);
}

/**
 * Adds a figure that shows one of some `choices`, at first the one whose name starts so.
 * @param {Element} row @param {Drawing} drawing @param {Choice[]} choices @param {string} first
 * @param {boolean} isUnbounded @param {Slip} [slip]
 */
function addField(row, drawing, choices, first, isUnbounded, slip) {
  const box = add(row, "figure", { className: "field" }),
    menu = add(box, "select", { ariaLabel: "field", autocomplete: "off" }),
    caption = add(box, "figcaption");
  choices.forEach(own => add(menu, "option", { textContent: own.name }));
  menu.selectedIndex = Math.max(
    0,
    choices.findIndex(own => own.name.startsWith(first)),
  );
  /** @param {Settings} settings @returns {Subject} */
  const subject = ({ hidden, isDeformed }) => {
    const { name, unit, field: unpacked } = choices[menu.selectedIndex],
      field = unpacked(),
      span = field.high - field.low,
      moves = isDeformed ? displacementOf(drawing, isUnbounded || name.includes("this stage")) : undefined,
      magnified = moves ? +((0.05 * extent) / (lengthOf(drawing, moves).high || Infinity)).toPrecision(2) : 0;
    caption.textContent = name;
    [...ticks.children].forEach((tick, k) => {
      const value = valueAt(field, k / 4);
      tick.textContent = written(value, span ? (field.root && value ? value : span) / 200 : field.step);
    });
    const how = isUnbounded ? "deformed, not to scale" : `displacement drawn ${magnified} times`;
    note.textContent = [unit && (unit.startsWith("of ") ? `as a share ${unit}` : `in ${unit}`), magnified && how]
      .filter(Boolean)
      .join("; ");
    return {
      ground: groundOf(drawing.runs, materialsOf(drawing), hidden),
      values: field.values,
      colour: value => {
        const share = span > 0 ? Math.max(0, Math.min(1, (value - field.low) / span)) : 0;
        return data.viridis[Math.round(255 * (field.root ? Math.sqrt(share) : share))];
      },
      moved: moves && (vertex => moves.map(part => magnified * part.values[vertex])),
      say: value =>
        withUnit(written(value, 10 * field.step > Math.abs(value) / 100 ? field.step : 10 * field.step), unit),
      decorate: overlay => {
        if (magnified) return;
        overlay.lines({ ...drawing.marks, table: [] });
        if (slip) overlay.slip(slip);
      },
    };
  };
  const figure = new Figure(box, subject, true);
  add(box, "div", { className: "scale" }).style.background =
    `linear-gradient(to right, ${data.viridis.filter((_, k) => k % 15 === 0).map(own => `rgb(${own})`)})`;
  const ticks = add(box, "div", { className: "ticks" }),
    note = add(box, "small", { className: "note" });
  for (let k = 0; k < 5; k++) add(ticks, "span");
  box.append(figure.readout);
  menu.onchange = () => changed(figure);
}

/** Adds a flow net, in which the pointer reads the head. @param {Element} row @param {Drawing} drawing @param {Net} net */
function addNet(row, drawing, net) {
  const box = Object.assign(document.createElement("figure"), { className: "net" }),
    axis = 3 - sketch.up - net.along,
    heads = fieldOf(drawing, "head");
  row.after(box);
  add(box, "figcaption", { textContent: net.title });
  /** @param {Settings} settings @returns {Subject} */
  const subject = settings => ({
    ground: groundOf(drawing.runs, materialsOf(drawing), settings.hidden),
    settings: { ...settings, cut: sketch.dim === 3 ? { axis, at: fromPlace(net.origin)[axis], side: -1 } : null },
    values: heads.values,
    colour: () => PAPER,
    say: value => `${withUnit(written(value, heads.step), UNITS.length)} of head`,
    decorate: overlay => {
      overlay.net(net);
      overlay.lines({ ...drawing.marks, table: [] });
    },
  });
  new Figure(box, subject, true, true);
  add(box, "small", { textContent: net.caption });
}

/** @param {HTMLElement} row @param {Slip} slip */
function addSlip(row, slip) {
  const text = Object.assign(document.createElement("p"), { className: "slip", textContent: `${describeSlip(slip)} ` }),
    href = URL.createObjectURL(new Blob([slipTable(slip)], { type: "text/csv" }));
  add(text, "a", {
    href,
    download: `slip-surface-${Number(row.dataset.stage) + 1}.csv`,
    textContent: "Save it as CSV",
  });
  row.before(text);
}

/** @param {HTMLElement} row */
function addStage(row) {
  const { stage = "", collapse, unbounded, kind = "" } = row.dataset,
    drawing = data.stages[stage],
    slip = collapse === "true" ? slipOf(drawing) : undefined,
    water = { seepage: "pore pressure", consolidation: "excess pore pressure" }[kind];
  const firsts = [
    unbounded === "true" ? "movement in the last step" : "total displacement",
    water && drawing.fields.some(own => own.name === water) ? water : `stress ${"xyz"[sketch.up].repeat(2)}`,
    unbounded === "true" ? "plastic strain in the last step" : "total",
  ];
  if (slip) addSlip(row, slip);
  if (drawing.net) addNet(row, drawing, drawing.net);
  addState(row, drawing);
  for (const figure of slip ? [2, 0, 1] : [0, 1, 2]) {
    const choices = choicesOf(drawing, figure, unbounded === "true");
    addField(row, drawing, choices, firsts[figure], unbounded === "true", figure === 1 ? undefined : slip);
  }
}

/** Adds all the ground and every structure, with the dimensions of a plane model. */
function addGeometry() {
  const box = add(byId("model"), "figure"),
    members = Object.values(data.stages).flatMap(own => own.marks.members ?? []),
    rows = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-lines]"));
  const shapes = [...rows].map(row => {
    const lines = /** @type {number[][][]} */ (JSON.parse(row.dataset.lines ?? "[]"));
    return { name: row.firstChild?.textContent ?? "", lines: lines.map(line => line.map(fromPlace)) };
  });
  const pins = /** @type {[string, number[]][]} */ (JSON.parse(byId("model").dataset.pins ?? "[]"));
  /** @param {Settings} settings @returns {Subject} */
  const subject = settings => {
    const own = byMaterial(undefined, settings);
    return {
      ...own,
      decorate: overlay => {
        overlay.lines({ supports: [], loads: [], members });
        if (sketch.dim === 2) overlay.dimensions(own.ground, shapes);
        for (const [name, place] of pins.filter(pin => overlay.isInSight(fromPlace(pin[1]))))
          overlay.pin(name, fromPlace(place), INK.load);
      },
    };
  };
  new Figure(box, subject, false, true);
  addKey(box, [
    [INK.text, members.length > 0 && "structure, in any stage"],
    [INK.load, pins.length > 0 && "probe, or the middle of a bar"],
  ]);
  MATERIALS.forEach((cell, k) => cell.prepend(addSwatch(cell, `rgb(${SOILS[k % SOILS.length]})`)));
}
