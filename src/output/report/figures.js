// Builds the figures and their controls.
const figures = [];
const shape = sketch.dim === 3 ? 0.85 : Math.min(1, Math.max(0.3, sketch.size[sketch.up] / sketch.size[1 - sketch.up]));

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function refresh(figure) {
  if (figure.stale) figure.draw();
  figure.stale = false;
}

// Figures out of sight wait until they are scrolled to, or printed.
const watcher = new IntersectionObserver(
  entries =>
    entries.forEach(entry => {
      const figure = figures.find(figure => figure.canvas === entry.target);
      if ((figure.inSight = entry.isIntersecting)) refresh(figure);
    }),
  { rootMargin: "400px" },
);
addEventListener("beforeprint", () => figures.forEach(refresh));

let waiting = false;
function changed(only) {
  figures.forEach(figure => (figure.stale = true));
  if (!waiting)
    requestAnimationFrame(() => {
      waiting = false;
      (only ? [only] : figures.filter(figure => figure.inSight)).forEach(refresh);
    });
  waiting = true;
}

function addCanvas(parent, draw) {
  const canvas = add(parent, "canvas", { width: 900, height: Math.round(900 * shape) }),
    figure = { canvas, stale: true, draw: () => draw(canvas) };
  figures.push(figure);
  watcher.observe(canvas);
  canvas.onpointerdown = event => canvas.setPointerCapture(event.pointerId);
  canvas.onpointerup = () => requestAnimationFrame(() => changed());
  canvas.onpointermove = event => {
    if (!event.buttons) return;
    const [dx, dy] = [event.movementX / canvas.clientWidth, event.movementY / canvas.clientHeight];
    if (sketch.dim === 2 || event.shiftKey) view.shift = [view.shift[0] + dx, view.shift[1] + dy];
    else Object.assign(view, { turn: view.turn + 4 * dx, tilt: Math.max(-1.57, Math.min(1.57, view.tilt + 3 * dy)) });
    changed(figure);
  };
  return figure;
}

function short(value) {
  const size = Math.abs(value);
  return size === 0 || (size >= 1e-3 && size < 1e6) ? String(+value.toPrecision(3)) : value.toExponential(2);
}

function valueAt(field, share) {
  return field.range[0] + (field.range[1] - field.range[0]) * (field.root ? share * share : share);
}

// Unpacks a stage's fields, and adds the length of the displacement to them.
function unpack(stage) {
  if (stage.moved) return;
  stage.fields.forEach(field => (field.levels = bytes(field.levels)));
  const parts = stage.fields.slice(0, sketch.dim),
    part = (v, i) => (i < sketch.dim ? valueAt(parts[i], parts[i].levels[v] / 255) : 0);
  const lengths = Float64Array.from({ length: vertexCount }, (_, v) => Math.hypot(part(v, 0), part(v, 1), part(v, 2)));
  const longest = stage.furthest,
    levels = Uint8Array.from(lengths, length => Math.min(255, (255 * length) / longest));
  stage.fields.unshift({ name: "displacement", figure: 0, range: [0, longest], levels });
  stage.magnified = longest > 0 ? (0.05 * extent) / longest : 0;
  stage.moved = (v, i) => stage.magnified * part(v, i);
}

function addField(parent, stage, kind, first) {
  const box = add(parent, "figure"),
    choice = add(box, "select", { ariaLabel: "field" });
  const names = [
    ...(kind === 0 ? ["displacement"] : []),
    ...stage.fields.filter(field => field.figure === kind).map(field => field.name),
  ];
  names.forEach(name => add(choice, "option", { textContent: name }));
  choice.value = first;
  const figure = addCanvas(box, canvas => {
    unpack(stage);
    const field = stage.fields.find(field => field.name === choice.value);
    const moved = view.deformed && stage.moved;
    paint(canvas, { runs: stage.runs, levels: field.levels, colours: data.viridis, moved });
    [...ticks.children].forEach((tick, k) => (tick.textContent = short(valueAt(field, k / 4))));
    const { length, stress } = document.getElementById("tools").dataset,
      unit = [length, stress][kind];
    const notes = [unit && `in ${unit}`, view.deformed && `displacement drawn ${short(stage.magnified)} times`];
    note.textContent = notes.filter(Boolean).join("; ");
  });
  add(box, "div", { className: "scale" }).style.background =
    `linear-gradient(to right, ${data.viridis.map(colour => `rgb(${colour})`)})`;
  const ticks = add(box, "div", { className: "ticks" }),
    note = add(box, "small");
  for (let k = 0; k < 5; k++) add(ticks, "span");
  choice.onchange = () => {
    figure.stale = true;
    refresh(figure);
  };
}

function addNet(row, { size, caption, paths }) {
  const make = (parent, tag, attributes) => {
    const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
    Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
    return element;
  };
  const box = Object.assign(document.createElement("figure"), { className: "net" });
  const picture = make(box, "svg", { viewBox: `-20 -20 ${size[0] + 40} ${size[1] + 40}`, role: "img" });
  Object.entries(paths).forEach(([name, d]) => make(picture, "path", { class: name, d }));
  add(box, "small", { textContent: caption });
  row.before(box);
}

for (const row of document.querySelectorAll("[data-stage]")) {
  const stage = data.stages[row.dataset.stage],
    collapse = row.dataset.collapse === "true";
  row.classList.toggle("wide", shape < 0.6);
  if (stage.net) addNet(row, stage.net);
  const firsts = [
    collapse ? "movement in the last step" : "displacement",
    { seepage: "pore pressure", consolidation: "excess pore pressure" }[row.dataset.kind] ??
      `stress ${"xyz"[sketch.up].repeat(2)}`,
    collapse ? "plastic strain in the last step" : "equivalent plastic strain",
  ];
  for (const kind of collapse ? [2, 0, 1] : [0, 1, 2]) addField(row, stage, kind, firsts[kind]);
}

{
  const box = add(document.getElementById("model"), "figure"),
    rows = [...document.querySelectorAll("[data-stage]")];
  const choice = add(box, "select", { ariaLabel: "stage", hidden: rows.length < 2 });
  rows.forEach(row =>
    add(choice, "option", {
      value: row.dataset.stage,
      textContent: row.parentNode.querySelector("h2").firstChild.textContent,
    }),
  );
  choice.selectedIndex = rows.length - 1;
  const figure = addCanvas(box, canvas => {
    const { runs, marks } = data.stages[choice.value] ?? { runs: [sketch.count] };
    paint(canvas, { runs, marks, levels: bytes(sketch.materials), colours: MATERIAL_COLOURS });
  });
  choice.onchange = () => {
    figure.stale = true;
    refresh(figure);
  };
  const key = add(box, "small");
  for (const [colour, text] of [
    ["#0072b2", "held along the stroke "],
    ["#d55e00", "load or prescribed movement"],
  ]) {
    add(key, "span", { className: "swatch" }).style.background = colour;
    key.append(text);
  }
  document.querySelectorAll("#materials td:first-child").forEach((cell, index) => {
    cell.prepend(
      Object.assign(document.createElement("span"), {
        className: "swatch",
        style: `background: rgb(${MATERIAL_COLOURS[index % 256]})`,
      }),
    );
  });
}

{
  const tools = add(document.getElementById("tools"), "form", { style: "display: contents" });
  const control = (text, tag, properties, apply) => {
    const input = add(add(tools, "label", { textContent: text + " " }), tag, { name: text, ...properties });
    input.oninput = () => {
      apply(input);
      changed();
    };
    return input;
  };
  if (sketch.dim === 3) {
    const axis = control("Cut", "select", {}, input => (view.axis = input.selectedIndex - 1));
    ["none", "x", "y", "z"].forEach(name => add(axis, "option", { textContent: name }));
    control(
      "at",
      "input",
      { type: "range", min: 0.002, max: 0.998, step: 0.002, defaultValue: 0.5 },
      input => (view.at = +input.value),
    );
    control("Other side", "input", { type: "checkbox" }, input => (view.side = input.checked ? 1 : -1));
  }
  control("Zoom", "input", { type: "range", min: 0, max: 8, step: 0.1, defaultValue: 0 }, input => {
    view.shift = view.shift.map(shift => (shift * 2 ** input.value) / view.zoom);
    view.zoom = 2 ** input.value;
  });
  control("Deformed", "input", { type: "checkbox" }, input => (view.deformed = input.checked));
  add(tools, "button", { type: "reset", textContent: "Reset" });
  add(tools, "small", {
    textContent: sketch.dim === 3 ? "Drag a picture to turn it; with Shift, to move it." : "Drag a picture to move it.",
  });
  tools.onreset = () => {
    Object.assign(view, structuredClone(START));
    changed();
  };
}
