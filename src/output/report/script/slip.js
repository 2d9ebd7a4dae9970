// Finds the slip surface of a collapse: the contour of movement that runs within its band of plastic flow.

/**
 * In a plane model each of the `parts` is a line, and in a solid the one part is a cloud of points.
 * @typedef {{ parts: Point[][], entry: Point, exit: Point, deepest: Point, depth: number, isClosed: boolean }} Slip
 * @typedef {{ key: string, point: Point, flow: number }} Crossing
 */

// The contour has this share of the mean movement of the ground that flows. A lower one is surer to reach the surface.
const CONTOUR = 0.6;
// A further line is kept if it has this share of the flow of the first.
const LESSER = 0.25;
// The surface of a solid is looked up in a plan of this many squares each way.
const PLAN = 400;

/** Returns the area or the volume of a simplex, less a constant factor. @param {number[]} vertices */
function measureOf(vertices) {
  const [first, ...others] = vertices.map(pointOf),
    [u, v, w = [0, 0, 1]] = others.map(own => own.map((x, i) => x - first[i]));
  return Math.abs(
    [0, 1, 2].reduce((sum, i) => sum + w[i] * (u[(i + 1) % 3] * v[(i + 2) % 3] - u[(i + 2) % 3] * v[(i + 1) % 3]), 0),
  );
}

/** Joins pairs of crossings into lines, and returns those that have much of the flow, the greatest first. @param {Crossing[][]} pairs */
function chains(pairs) {
  /** @type {Map<string, Crossing[][]>} */
  const meeting = new Map();
  for (const pair of pairs) for (const { key } of pair) meeting.set(key, [...(meeting.get(key) ?? []), pair]);
  /** @type {{ flow: number, points: Point[] }[]} */
  const lines = [];
  const waiting = new Set(pairs);
  for (const first of waiting) {
    waiting.delete(first);
    const line = [...first];
    for (let side = 0; side < 2; side++, line.reverse()) {
      for (
        let next;
        (next = meeting.get(line[line.length - 1].key)?.find(own => waiting.has(own)));
        waiting.delete(next)
      ) {
        line.push(next[next[0].key === line[line.length - 1].key ? 1 : 0]);
      }
    }
    const flow = line
      .slice(1)
      .reduce((sum, own, k) => sum + own.flow * Math.hypot(...own.point.map((x, i) => x - line[k].point[i])), 0);
    lines.push({ flow, points: line.map(own => own.point) });
  }
  lines.sort((a, b) => b.flow - a.flow);
  return lines.filter(own => own.flow >= LESSER * lines[0].flow).map(own => own.points);
}

/** Returns a function that gives the height of the top of the ground over a point. @param {Ground} ground */
function topOf(ground) {
  const [first, second] = LEVEL,
    outline = ground.outline.map(side => side.map(pointOf));
  if (sketch.dim === 2) {
    return (/** @type {Point} */ point) =>
      outline.reduce((top, [a, b]) => {
        const share = (point[first] - a[first]) / (b[first] - a[first]);
        return share >= 0 && share <= 1 ? Math.max(top, between(a, b, share)[sketch.up]) : top;
      }, point[sketch.up]);
  }
  const heights = new Float32Array(PLAN * PLAN).fill(-Infinity);
  /** @param {Point} point */
  const inPlan = point => [first, second].map(axis => (PLAN - 1) * (0.5 + point[axis] / sketch.size[axis]));
  for (const [a, b, c] of outline) {
    cover([a, b, c].map(inPlan), [0, 0, PLAN - 1, PLAN - 1], (x, y, r, s, t) => {
      heights[y * PLAN + x] = Math.max(heights[y * PLAN + x], r * a[sketch.up] + s * b[sketch.up] + t * c[sketch.up]);
    });
  }
  return (/** @type {Point} */ point) => {
    const [x, y] = inPlan(point).map(Math.round);
    return Math.max(heights[y * PLAN + x], point[sketch.up]);
  };
}

/** @template T @param {T[]} items @param {(item: T) => number} score */
function greatest(items, score) {
  const scores = items.map(score);
  return items[scores.reduce((best, own, k) => (own > scores[best] ? k : best), 0)];
}

/** @param {Drawing} drawing @returns {Slip | undefined} */
function slipOf(drawing) {
  const ground = groundOf(drawing.runs, firstMaterials, []),
    [speeds, flows] = ["movement", "plastic strain"].map(name => fieldOf(drawing, `${name} in the last step`).values),
    moves = displacementOf(drawing, true),
    heading = [0, 0, 0];
  let [moment, whole] = [0, 0];
  for (const vertices of ground.simplices.map(verticesOf)) {
    const measure = measureOf(vertices);
    for (const v of vertices) {
      [moment, whole] = [moment + measure * flows[v] * speeds[v], whole + measure * flows[v]];
      for (const i of AXES) if (i !== sketch.up) heading[i] += measure * speeds[v] * moves[i].values[v];
    }
  }
  const excess = speeds.map(speed => speed - (CONTOUR * moment) / whole);
  // A node between two materials has a vertex in each, so an edge is known by its places.
  /** @param {number[]} crossing */
  const locate = ([a, b, share]) => ({
    key: `${pointOf(a)} ${pointOf(b)}`,
    point: between(pointOf(a), pointOf(b), share),
    flow: flows[a] + share * (flows[b] - flows[a]),
  });
  const found = ground.simplices.map(own => crossings(own, excess).map(locate)).filter(own => own.length > 0);
  if (found.length === 0) return undefined;
  const cloud = () => [...new Map(found.flat().map(own => [own.key, own.point])).values()],
    parts = sketch.dim === 2 ? chains(found) : [cloud()],
    [main] = parts,
    top = topOf(ground);
  /** @param {Point} point */
  const onward = point => point.reduce((sum, x, i) => sum + x * heading[i], 0);
  if (sketch.dim === 2 && onward(main[0]) > onward(main[main.length - 1])) main.reverse();
  const [entry, exit] =
      sketch.dim === 2
        ? [main[0], main[main.length - 1]]
        : [-1, 1].map(sign => greatest(main, own => sign * onward(own))),
    deepest = greatest(main, own => top(own) - own[sketch.up]);
  return { parts, entry, exit, deepest, depth: top(deepest) - deepest[sketch.up], isClosed: `${entry}` === `${exit}` };
}

/** @param {Slip} slip */
function describeSlip({ entry, exit, deepest, depth, isClosed, parts }) {
  const step = 1e-3 * extent,
    ends = isClosed
      ? "closes on itself"
      : `enters at ${writtenPlace(entry, step)} and exits at ${writtenPlace(exit, step)}`,
    others = parts.length > 1 ? ` It is the greatest of ${parts.length} parts.` : "";
  return (
    `The slip surface ${ends}. It is deepest at ${writtenPlace(deepest, step)}, ` +
    `${withUnit(written(depth, step), UNITS.length)} straight below the top of the ground. (The depth of the ` +
    `mechanism is that from the nearest free face.)${others}`
  );
}

/** @param {Slip} slip */
function slipTable({ parts }) {
  const unit = UNITS.length?.match(/^\p{L}/u) ? ` [${UNITS.length}]` : "",
    rows = parts.flatMap((part, k) => part.map(own => [k + 1, ...toPlace(own).map(x => written(x, 1e-6 * extent))]));
  return [["part", ...AXES.map(i => "xyz"[i] + unit)], ...rows].map(row => `${row}\n`).join("");
}
