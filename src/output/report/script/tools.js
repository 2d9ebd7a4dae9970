// Builds the controls that all figures share, and starts the page.

const form = add(byId("tools"), "form", { autocomplete: "off" });

/**
 * @template {"input" | "select"} Tag
 * @param {string} name @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 */
function addControl(name, tag, properties, isShown = true) {
  return add(add(form, "label", { textContent: `${name} `, hidden: !isShown }), tag, { name, ...properties });
}

const isSolid = sketch.dim === 3;
const controls = {
  axis: addControl("Cut", "select", {}, isSolid),
  at: addControl("at", "input", { type: "number", step: "any" }, isSolid),
  slider: add(form, "input", {
    type: "range",
    min: "0",
    max: "1",
    step: "0.005",
    defaultValue: "0.5",
    ariaLabel: "place of the cut",
    hidden: !isSolid,
  }),
  side: addControl("Other side", "input", { type: "checkbox" }, isSolid),
  shown: addControl("Show", "select", {}, MATERIALS.length > 1),
  mesh: addControl("Mesh", "input", { type: "checkbox" }),
  deformed: addControl("Deformed", "input", { type: "checkbox" }),
};

["none", "x", "y", "z"].forEach(name => add(controls.axis, "option", { textContent: name }));
add(controls.shown, "option", { textContent: "all materials" });
for (const word of ["only", "all but"]) {
  MATERIALS.forEach(cell => add(controls.shown, "option", { textContent: `${word} ${cell.textContent}` }));
}

/** The controls are the only store of what they say, so no browser can restore one and not the other. @returns {Settings} */
function readSettings() {
  const axis = controls.axis.selectedIndex - 1,
    at = controls.at.valueAsNumber - sketch.middle[axis],
    chosen = controls.shown.selectedIndex - 1,
    others = MATERIALS.map((_, k) => k).filter(k => k !== chosen);
  return {
    cut: Number.isFinite(at) ? { axis, at, side: controls.side.checked ? 1 : -1 } : null,
    hidden: chosen < 0 ? [] : chosen < MATERIALS.length ? others : [chosen - MATERIALS.length],
    hasMesh: controls.mesh.checked,
    isDeformed: controls.deformed.checked,
  };
}

// The slider and the typed coordinate follow each other.
controls.axis.onchange = controls.slider.oninput = () => {
  const axis = controls.axis.selectedIndex - 1,
    at = sketch.middle[axis] + (controls.slider.valueAsNumber - 0.5) * sketch.size[axis];
  controls.at.value = axis < 0 ? "" : written(at, 1e-3 * sketch.size[axis]);
};
controls.at.oninput = () => {
  const { cut } = readSettings();
  if (cut) controls.slider.valueAsNumber = 0.5 + cut.at / sketch.size[cut.axis];
};

for (const [textContent, factor] of Object.entries({ "Zoom in": 2, "Zoom out": 0.5 })) {
  add(form, "button", { type: "button", textContent }).onclick = () => {
    zoomBy(factor);
    changed();
  };
}
add(form, "button", { type: "reset", textContent: "Reset" });
add(form, "small", {
  textContent: `Drag to ${isSolid ? "turn; with Shift or two fingers, to move" : "move"}. The wheel or a pinch zooms. Arrows, + and - do the same.`,
});
form.oninput = form.onchange = () => changed();
form.addEventListener("submit", event => event.preventDefault());
form.onreset = () => {
  Object.assign(view, structuredClone(START));
  changed();
};

function layOut() {
  const widths = [...figures.values()].map(figure => figure.canvas.clientWidth);
  [...figures.values()].forEach((figure, k) => figure.fit(widths[k]));
  changed();
}

// The title stands at the foot of each printed page.
document.documentElement.style.setProperty("--title", JSON.stringify(document.title.slice(0, 110)));
addGeometry();
document.querySelectorAll("[data-stage]").forEach(row => addStage(/** @type {HTMLElement} */ (row)));
layOut();
for (const event of ["resize", "pageshow", "afterprint"]) addEventListener(event, layOut);
addEventListener("beforeprint", () => {
  clearTimeout(settling);
  figures.forEach(figure => figure.draw(PRINTED.width / (figure.isWhole ? 1 : 2), PRINTED.density));
});
