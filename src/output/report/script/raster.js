// Paints triangles through a depth buffer, so that the page needs no WebGL, and finds what is under the pointer.

/**
 * What the reader has chosen for all figures. A `cut` leaves the ground for which side × (coordinate - at) is negative.
 * @typedef {{ axis: number, at: number, side: number }} Cut
 * @typedef {{ cut: Cut | null, hidden: number[], hasMesh: boolean, isDeformed: boolean }} Settings
 *
 * What one figure shows. `moved` gives a vertex's displacement as it is drawn.
 * @typedef {{ ground: Ground, values: ArrayLike<number>, colour: (value: number) => number[] }} Colouring
 * @typedef {Colouring & { camera: Camera, settings: Settings, moved?: (vertex: number) => number[] }} Scene
 *
 * A corner is `at` a pixel and a depth, and so far `beyond` the cut. One on the cut has no `vertex`.
 * @typedef {{ at: number[], point: Point, value: number, beyond: number, vertex?: number }} Corner
 */

/** @param {Cut | null} cut @param {Point} point */
function beyondCut(cut, point) {
  return cut ? cut.side * (point[cut.axis] - cut.at) : -1;
}

/** Returns the corners of each triangle of the ground's surface and of its cut. @param {Scene} scene */
function facetsOf({ ground, values, camera, settings: { cut }, moved }) {
  /** @type {Corner[]} */
  const known = new Array(vertexCount);
  /** @param {number} vertex */
  const corner = vertex => {
    if (known[vertex]) return known[vertex];
    const point = pointOf(vertex),
      by = moved?.(vertex),
      at = camera.project(by ? point.map((x, i) => x + (by[i] ?? 0)) : point);
    return (known[vertex] = { at, point, value: values[vertex], beyond: beyondCut(cut, point), vertex });
  };
  const facets = ground.triangles.map(own => own.map(corner));
  if (!cut) return facets;
  const distances = new Float64Array(vertexCount).map((_, v) => cut.side * (points[3 * v + cut.axis] - cut.at));
  for (const simplex of ground.simplices) {
    const ends = crossings(simplex, distances).map(([a, b, share]) => {
      const [from, to] = [corner(a), corner(b)],
        value = from.value + share * (to.value - from.value);
      return { at: between(from.at, to.at, share), point: between(from.point, to.point, share), value, beyond: -1 };
    });
    for (let k = 0; k + 3 <= ends.length; k++) facets.push(ends.slice(k, k + 3));
  }
  return facets;
}

/**
 * Visits each whole (x, y) within a triangle and a window, with its weights on the three corners.
 * @param {number[][]} corners @param {number[]} window The least x and y, and then the greatest.
 * @param {(x: number, y: number, r: number, s: number, t: number) => void} visit
 */
function cover([[ax, ay], [bx, by], [cx, cy]], [left, top, right, bottom], visit) {
  const [ux, uy, vx, vy] = [bx - ax, by - ay, cx - ax, cy - ay],
    area = ux * vy - uy * vx,
    [lastX, lastY] = [Math.min(right, Math.max(ax, bx, cx)), Math.min(bottom, Math.max(ay, by, cy))];
  if (Math.abs(area) < 1e-12) return;
  for (let y = Math.ceil(Math.max(top, Math.min(ay, by, cy))); y <= lastY; y++) {
    for (let x = Math.ceil(Math.max(left, Math.min(ax, bx, cx))); x <= lastX; x++) {
      const s = ((x - ax) * vy - (y - ay) * vx) / area,
        t = (ux * (y - ay) - uy * (x - ax)) / area;
      if (s > -1e-6 && t > -1e-6 && s + t < 1 + 1e-6) visit(x, y, 1 - s - t, s, t);
    }
  }
}

/** Returns how brightly a facet is lit, and for each corner its height over the opposite side if that is an edge of the mesh.
 * @param {Corner[]} facet @param {boolean} hasMesh */
function lookOf(facet, hasMesh) {
  const [u, v] = [1, 2].map(k => facet[k].at.map((x, i) => x - facet[0].at[i])),
    normal = [0, 1, 2].map(i => u[(i + 1) % 3] * v[(i + 2) % 3] - u[(i + 2) % 3] * v[(i + 1) % 3]),
    facing = Math.abs(0.3 * normal[0] + 0.55 * normal[1] + 0.78 * normal[2]) / Math.hypot(...normal);
  const heights = [0, 1, 2].map(k => {
    const [from, to] = [facet[(k + 1) % 3], facet[(k + 2) % 3]],
      isEdge =
        hasMesh &&
        from.vertex !== undefined &&
        to.vertex !== undefined &&
        !diagonals.has(edgeKey(from.vertex, to.vertex));
    return isEdge ? Math.abs(normal[2]) / Math.hypot(to.at[0] - from.at[0], to.at[1] - from.at[1]) : NaN;
  });
  return { light: sketch.dim === 2 ? 1 : 0.72 + 0.28 * facing, heights };
}

/**
 * Paints a scene on a canvas that has so many of its own pixels to each of the camera's.
 * Returns a test of whether a point is in sight.
 * @param {CanvasRenderingContext2D} context @param {Scene} scene @param {number} density
 */
function paint(context, scene, density) {
  const { width, height } = context.canvas,
    { camera, settings, colour } = scene,
    image = context.createImageData(width, height),
    depths = new Float32Array(width * height).fill(Infinity),
    pixels = image.data,
    line = Math.max(0.7, 0.35 * density);
  const window = [camera.left, camera.top, camera.left + camera.width, camera.top + camera.height].map(
    (x, k) => x * density - (k < 2 ? 0 : 1),
  );
  for (const facet of facetsOf(scene)) {
    const [a, b, c] = facet,
      { light, heights } = lookOf(facet, settings.hasMesh),
      [overA, overB, overC] = heights.map(own => own * density);
    cover(
      facet.map(own => [own.at[0] * density - 0.5, own.at[1] * density - 0.5]),
      window,
      (x, y, r, s, t) => {
        const pixel = y * width + x,
          depth = r * a.at[2] + s * b.at[2] + t * c.at[2];
        if (depth >= depths[pixel] || r * a.beyond + s * b.beyond + t * c.beyond > 0) return;
        depths[pixel] = depth;
        const own = colour(r * a.value + s * b.value + t * c.value),
          isLine = r * overA < line || s * overB < line || t * overC < line,
          isDark = own[0] + 2 * own[1] < 330;
        for (let k = 0; k < 3; k++)
          pixels[4 * pixel + k] = light * (isLine ? 0.55 * own[k] + (isDark ? 115 : 0) : own[k]);
        pixels[4 * pixel + 3] = 255;
      },
    );
  }
  context.putImageData(image, 0, 0);
  return (/** @type {Point} */ point) => {
    const [x, y, depth] = camera.project(point),
      front = depths[Math.floor(y * density) * width + Math.floor(x * density)] ?? Infinity;
    return beyondCut(settings.cut, point) <= 0 && depth <= front + 6;
  };
}

/**
 * Returns the place and the value at a pixel, and the nearest node of that facet, if there is ground there.
 * @param {Corner[][]} facets @param {number[]} pixel
 */
function pick(facets, [x, y]) {
  /** @type {{ depth: number, point: Point, value: number, node?: Corner }[]} */
  const hits = [];
  for (const facet of facets) {
    const [a, b, c] = facet;
    if (Math.min(a.at[0], b.at[0], c.at[0]) > x || Math.max(a.at[0], b.at[0], c.at[0]) < x) continue;
    cover(
      facet.map(own => [own.at[0] - x, own.at[1] - y]),
      [0, 0, 0, 0],
      (_x, _y, r, s, t) => {
        /** @param {(corner: Corner) => number} part */
        const mixed = part => r * part(a) + s * part(b) + t * part(c);
        /** @param {Corner} own */
        const distance = own => Math.hypot(own.at[0] - x, own.at[1] - y);
        if (mixed(own => own.beyond) > 0) return;
        const node = facet.filter(own => own.vertex !== undefined).sort((p, q) => distance(p) - distance(q))[0],
          point = [0, 1, 2].map(i => mixed(own => own.point[i]));
        hits.push({ depth: mixed(own => own.at[2]), point, value: mixed(own => own.value), node });
      },
    );
  }
  return hits.sort((a, b) => a.depth - b.depth).at(0);
}
