// Unpacks the fields of a stage, names them, and writes their numbers.

/**
 * A field's `step` is the least difference between its values that the page can tell.
 * @typedef {{ values: Float64Array, low: number, high: number, root: boolean, step: number }} Field
 * @typedef {{ name: string, unit: string, field: () => Field }} Choice
 */

const UNITS = byId("tools").dataset;

/**
 * Writes a number down to the decimal place of `step`, with at most nine digits.
 * @param {number} value @param {number} step
 */
function written(value, step) {
  const place = 10 ** Math.floor(Math.log10(Math.max(step, 1e-9 * Math.abs(value), 1e-300))),
    rounded = +(Math.round(value / place) * place).toPrecision(10),
    size = Math.abs(rounded);
  return size === 0 ? "0" : size >= 1e-4 && size < 1e9 ? String(rounded) : rounded.toExponential();
}

/** @param {Point} point @param {number} step */
function writtenPlace(point, step = 1e-5 * extent) {
  return `(${toPlace(point)
    .map(x => written(x, step))
    .join(", ")})`;
}

/** @param {string} text @param {string | undefined} unit */
function withUnit(text, unit) {
  return unit ? `${text} ${unit}` : text;
}

/** Returns the value at a share of a field's scale. @param {Field} field @param {number} share */
function valueAt({ low, high, root }, share) {
  return low + (high - low) * (root ? share * share : share);
}

/** @param {Packed} packed @returns {Field} */
function unpack({ levels, range: [low, high], root }) {
  const raw = bytes(levels),
    isFine = raw.length > vertexCount,
    top = isFine ? 65535 : 255,
    step = ((root ? 2 : 1) * (high - low)) / top || 1e-6 * Math.abs(high),
    field = { values: new Float64Array(vertexCount), low, high, root, step };
  for (let v = 0; v < vertexCount; v++) {
    const value = valueAt(field, (isFine ? raw[2 * v] + 256 * raw[2 * v + 1] : raw[v]) / top);
    // Zero need not be one of the levels.
    field.values[v] = !root && Math.abs(value) <= 0.5 * step ? 0 : value;
  }
  return field;
}

/** @param {Drawing} drawing @param {string} name */
function fieldOf(drawing, name) {
  return unpack(/** @type {Packed} */ (drawing.fields.find(own => own.name === name)));
}

/** Says whether a stage's own displacement differs from the total. @param {Drawing} drawing */
function hasOwnDisplacement(drawing) {
  return drawing.fields.some(own => own.name.endsWith("in this stage"));
}

/** Returns the components of the total displacement, or of the stage's own. @param {Drawing} drawing @param {boolean} isOwn */
function displacementOf(drawing, isOwn) {
  const suffix = isOwn && hasOwnDisplacement(drawing) ? " in this stage" : "";
  return AXES.map(i => fieldOf(drawing, `displacement ${"xyz"[i]}${suffix}`));
}

/** Returns the length of a vector in the ground that is there. @param {Drawing} drawing @param {Field[]} parts @returns {Field} */
function lengthOf(drawing, parts) {
  const values = new Float64Array(vertexCount).map((_, v) => Math.hypot(...parts.map(part => part.values[v])));
  let high = 0;
  for (const simplex of present(drawing.runs)) for (const v of verticesOf(simplex)) high = Math.max(high, values[v]);
  return { values, low: 0, high, root: false, step: Math.max(...parts.map(part => part.step)) };
}

/** @param {Field} field @returns {Field} */
function relative(field) {
  const whole = field.high || 1;
  return {
    values: field.values.map(value => value / whole),
    low: field.low / whole,
    high: field.high / whole,
    root: field.root,
    step: Math.max(1e-3, field.step / whole),
  };
}

/**
 * Lists the fields of one of a stage's figures: 0 has lengths, 1 stresses and 2 strains.
 * A stage that `isUnbounded` gives its movements and strains as shares of the greatest.
 * @param {Drawing} drawing @param {number} figure @param {boolean} isUnbounded @returns {Choice[]}
 */
function choicesOf(drawing, figure, isUnbounded) {
  const unit = [UNITS.length, UNITS.stress][figure] ?? "";
  /** @param {string} name @param {() => Field} field */
  const choice = (name, field) =>
    isUnbounded && figure !== 1 && name !== "head"
      ? { name: `${name}, a shape only`, unit: "of the greatest", field: () => relative(field()) }
      : { name, unit, field };
  /** @param {string} name @param {boolean} isOwn */
  const length = (name, isOwn) => choice(name, () => lengthOf(drawing, displacementOf(drawing, isOwn)));
  const stored = drawing.fields
    .filter(own => own.figure === figure && !(isUnbounded && own.name.startsWith("displacement")))
    .map(own => choice(own.name.replace(/^(displacement .|equivalent .*)$/, "total $1"), () => unpack(own)));
  if (figure !== 0) return stored;
  const own = isUnbounded || hasOwnDisplacement(drawing) ? [length("displacement in this stage", true)] : [];
  return [...(isUnbounded ? [] : [length("total displacement", false)]), ...own, ...stored];
}
