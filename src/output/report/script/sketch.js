// Unpacks the sketch, and finds the triangles that can be seen.
"use strict";

/**
 * @typedef {number[]} Point A place in the model, measured from its middle.
 * @typedef {{ name: string, figure: number, root: boolean, range: number[], levels: string }} Packed
 * @typedef {{ supports: number[][][], loads: number[][][], members?: number[][][], table?: number[][] }} Marks
 * @typedef {Record<"equal" | "flow" | "outline" | "surface", number[][][]>} NetLines Ends are steps along the section and up it.
 * @typedef {NetLines & { title: string, caption: string, origin: number[], along: number, step: number }} Net
 * @typedef {{ runs: number[], fields: Packed[], marks: Marks, materials?: string, net?: Net }} Drawing
 * @typedef {{ dim: number, up: number, middle: number[], size: number[], count: number }} Bounds
 * @typedef {Bounds & { points: string, materials: string, diagonals: string, indices: string }} Sketch
 */

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {{ viridis: number[][], sketch: Sketch, stages: Record<string, Drawing> }} */
const data = JSON.parse(byId("data").textContent ?? "");
const sketch = data.sketch,
  cornerCount = sketch.dim + 1,
  extent = Math.hypot(...sketch.size),
  AXES = [0, 1, 2].slice(0, sketch.dim),
  // These are the level axes. The second is out of the plane of a plane model.
  LEVEL = sketch.dim === 3 ? [(sketch.up + 1) % 3, (sketch.up + 2) % 3] : [1 - sketch.up, 2];

/** @param {string} text */
function bytes(text) {
  return Uint8Array.from(atob(text), letter => letter.charCodeAt(0));
}

const points = new Float32Array(bytes(sketch.points).buffer),
  vertexCount = points.length / 3,
  firstMaterials = bytes(sketch.materials);

// Each index is stored as its difference from the one before, in zigzag LEB128.
const indices = new Int32Array(sketch.count * cornerCount);
{
  const packed = bytes(sketch.indices);
  for (let k = 0, at = 0, index = 0; k < indices.length; k++) {
    let bits = 0;
    for (let shift = 0, more = true; more; shift += 7) {
      bits |= (packed[at] & 127) << shift;
      more = packed[at++] > 127;
    }
    indices[k] = index += (bits >>> 1) ^ -(bits & 1);
  }
}

/** @param {number} vertex */
function pointOf(vertex) {
  return [points[3 * vertex], points[3 * vertex + 1], points[3 * vertex + 2]];
}

/** @param {number} simplex */
function verticesOf(simplex) {
  return [...indices.subarray(simplex * cornerCount, (simplex + 1) * cornerCount)];
}

/** Turns the deck's coordinates into a point. @param {number[]} place */
function fromPlace(place) {
  return sketch.middle.map((middle, i) => (place[i] ?? 0) - middle);
}

/** Turns a point into the deck's coordinates. @param {Point} point */
function toPlace(point) {
  return AXES.map(i => point[i] + sketch.middle[i]);
}

/** @param {number[]} from @param {number[]} to @param {number} share */
function between(from, to, share) {
  return from.map((x, i) => x + share * (to[i] - x));
}

/** @param {number} a @param {number} b */
function edgeKey(a, b) {
  return Math.min(a, b) * vertexCount + Math.max(a, b);
}

// The pairs of a simplex's corners, in the order of the bits of the sketch's diagonals.
const EDGES = [
  [0, 1],
  [0, 2],
  [1, 2],
  [0, 3],
  [1, 3],
  [2, 3],
].slice(0, 3 * sketch.dim - 3);

/** The edges that only split a cell into simplices, and are none of the mesh's own. @type {Set<number>} */
const diagonals = new Set();
bytes(sketch.diagonals).forEach((bits, simplex) => {
  const own = verticesOf(simplex);
  EDGES.forEach(([a, b], bit) => bits & (1 << bit) && diagonals.add(edgeKey(own[a], own[b])));
});

/** Lists the simplices that are there in a stage, from the lengths of their alternating runs. @param {number[]} runs */
function present(runs) {
  const list = [];
  for (let k = 0, start = 0; k < runs.length; start += runs[k++]) {
    if (k % 2 === 0) for (let i = 0; i < runs[k]; i++) list.push(start + i);
  }
  return list;
}

/** Returns the sides that only one of some simplices has: the outline of each material. @param {number[]} simplices */
function sides(simplices) {
  /** @type {Map<number, number[]>} */
  const open = new Map();
  for (const simplex of simplices) {
    const own = verticesOf(simplex).sort((a, b) => a - b);
    for (let skip = 0; skip < cornerCount; skip++) {
      const side = own.filter((_, k) => k !== skip),
        key = side.reduce((sum, vertex) => sum * vertexCount + vertex);
      if (!open.delete(key)) open.set(key, side);
    }
  }
  return [...open.values()];
}

/** @typedef {{ simplices: number[], outline: number[][], triangles: number[][] }} Ground */
/** @type {Map<string, Ground>} */
const grounds = new Map();

/**
 * Returns the ground of a stage, less the materials that are `hidden`.
 * @param {number[]} runs @param {Uint8Array} materials @param {number[]} hidden
 */
function groundOf(runs, materials, hidden) {
  const simplices = present(runs).filter(own => !hidden.includes(materials[indices[own * cornerCount]])),
    key = `${runs} ${hidden} ${simplices.length} ${simplices.reduce((sum, own) => sum + own, 0)}`;
  let ground = grounds.get(key);
  if (!ground) {
    if (grounds.size > 12) grounds.clear();
    const outline = sides(simplices);
    ground = { simplices, outline, triangles: sketch.dim === 3 ? outline : simplices.map(verticesOf) };
    grounds.set(key, ground);
  }
  return ground;
}

/**
 * Finds where a quantity passes through zero within a simplex.
 * Each crossing is two vertices and the share of the way from the first to the second.
 * @param {number} simplex @param {ArrayLike<number>} quantity
 */
function crossings(simplex, quantity) {
  const found = [];
  for (let i = simplex * cornerCount, end = i + cornerCount; i < end; i++) {
    for (let j = end - cornerCount, a = indices[i]; j < end && quantity[a] > 0; j++) {
      const b = indices[j];
      if (quantity[b] <= 0) found.push([a, b, quantity[a] / (quantity[a] - quantity[b])]);
    }
  }
  return found;
}
