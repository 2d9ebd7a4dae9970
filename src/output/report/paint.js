// Paints triangles through a depth buffer, so that the page needs no WebGL.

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
const MATERIAL_COLOURS = Array.from({ length: 256 }, (_, index) => SOILS[index % SOILS.length]);

// One camera and one cut for every figure.
const START = {
  turn: sketch.dim === 3 ? 0.65 : 0,
  tilt: sketch.dim === 3 ? 0.5 : 0,
  zoom: 1,
  shift: [0, 0],
  axis: -1,
  at: 0.5,
  side: -1,
  deformed: false,
};
const view = structuredClone(START);

// Returns a function from the model's coordinates to pixels and depth.
function camera(width, height) {
  const up = sketch.up,
    [first, second] = sketch.dim === 3 ? [(up + 1) % 3, (up + 2) % 3] : [1 - up, 2];
  const [cos, sin, cosTilt, sinTilt] = [
    Math.cos(view.turn),
    Math.sin(view.turn),
    Math.cos(view.tilt),
    Math.sin(view.tilt),
  ];
  const size = sketch.size,
    across = Math.abs(cos) * size[first] + Math.abs(sin) * size[second];
  const deep = Math.abs(sin) * size[first] + Math.abs(cos) * size[second];
  const scale =
    view.zoom * 0.86 * Math.min(width / across, height / (Math.abs(cosTilt) * size[up] + Math.abs(sinTilt) * deep));
  return point => {
    const right = cos * point[first] - sin * point[second],
      away = sin * point[first] + cos * point[second];
    return [
      width * (0.5 + view.shift[0]) + scale * right,
      height * (0.5 + view.shift[1]) - scale * (cosTilt * point[up] + sinTilt * away),
      scale * (cosTilt * away - sinTilt * point[up]),
    ];
  };
}

// Each corner is x, y, depth, level and distance beyond the cut.
function fill(image, depths, colours, a, b, c) {
  const [ux, uy, uz, vx, vy, vz] = [b[0] - a[0], b[1] - a[1], b[2] - a[2], c[0] - a[0], c[1] - a[1], c[2] - a[2]],
    area = ux * vy - uy * vx;
  if (area === 0) return;
  const normal = [uy * vz - uz * vy, uz * vx - ux * vz, area];
  const light =
    sketch.dim === 2
      ? 1
      : 0.72 + (0.28 * Math.abs(0.3 * normal[0] + 0.55 * normal[1] + 0.78 * normal[2])) / Math.hypot(...normal);
  const span = (i, size) => [
    Math.max(0, Math.ceil(Math.min(a[i], b[i], c[i]))),
    Math.min(size - 1, Math.max(a[i], b[i], c[i])),
  ];
  const [left, right] = span(0, image.width),
    [top, bottom] = span(1, image.height),
    pixels = image.data;
  for (let y = top; y <= bottom; y++)
    for (let x = left; x <= right; x++) {
      const s = ((x - a[0]) * vy - (y - a[1]) * vx) / area,
        t = (ux * (y - a[1]) - uy * (x - a[0])) / area,
        r = 1 - s - t;
      if (s < -1e-6 || t < -1e-6 || r < -1e-6 || r * a[4] + s * b[4] + t * c[4] > 0) continue;
      const pixel = y * image.width + x,
        depth = r * a[2] + s * b[2] + t * c[2];
      if (depth >= depths[pixel]) continue;
      depths[pixel] = depth;
      const colour = colours[Math.round(r * a[3] + s * b[3] + t * c[3])];
      pixels[4 * pixel] = light * colour[0];
      pixels[4 * pixel + 1] = light * colour[1];
      pixels[4 * pixel + 2] = light * colour[2];
      pixels[4 * pixel + 3] = 255;
    }
}

function beyondCut(point) {
  return view.axis < 0 ? -1 : view.side * (point[view.axis] - (view.at - 0.5) * sketch.size[view.axis]);
}

// `moved` gives a vertex's displacement as it is drawn, and `marks` any supports and loads.
function paint(canvas, { runs, levels, colours, moved, marks }) {
  const context = canvas.getContext("2d"),
    { width, height } = canvas,
    project = camera(width, height);
  const image = context.createImageData(width, height),
    depths = new Float32Array(width * height).fill(Infinity);
  const distance = new Float64Array(vertexCount),
    placed = new Array(vertexCount);
  for (let v = 0; v < vertexCount; v++) distance[v] = beyondCut(points.subarray(3 * v, 3 * v + 3));
  const corner = v =>
    (placed[v] ??= [
      ...project([0, 1, 2].map(i => points[3 * v + i] + (moved ? moved(v, i) : 0))),
      levels[v],
      distance[v],
    ]);
  const outer = surface(runs);
  for (let k = 0; k < outer.length; k += 3)
    fill(image, depths, colours, corner(outer[k]), corner(outer[k + 1]), corner(outer[k + 2]));
  const between = ([a, b, share]) =>
    corner(a).map((value, i) => (i === 4 ? -1 : value + share * (corner(b)[i] - value)));
  if (view.axis >= 0)
    for (const triangle of section(runs, distance)) fill(image, depths, colours, ...triangle.map(between));
  context.putImageData(image, 0, 0);

  const unit = width / 680;
  const line = (from, to) => {
    context.moveTo(from[0], from[1]);
    context.lineTo(to[0], to[1]);
  };
  const stroke = (colour, draw) => {
    Object.assign(context, { strokeStyle: colour, lineWidth: 1.3 * unit });
    context.beginPath();
    draw();
    context.stroke();
  };
  const toward = (from, direction, length) => {
    const [origin, end] = [project([0, 0, 0]), project(direction)],
      scale = (length * unit) / Math.hypot(...end.map((x, i) => x - origin[i]));
    return from.map((x, i) => x + scale * (end[i] - origin[i]));
  };
  const each = (list, draw) =>
    list.forEach(([position, direction]) => {
      const point = position.map((x, i) => x - sketch.middle[i]),
        at = project(point);
      const front = depths[Math.round(at[1]) * width + Math.round(at[0])] ?? Infinity;
      if (beyondCut(point) <= 0 && at[2] <= front + 6 * unit) draw(at, direction);
    });
  if (marks) {
    stroke("#0072b2", () =>
      each(marks.supports, (at, direction) => line(toward(at, direction, -5), toward(at, direction, 5))),
    );
    stroke("#d55e00", () =>
      each(marks.loads, (at, direction) => {
        const tail = toward(at, direction, -20),
          [dx, dy] = [0.25 * (tail[0] - at[0]), 0.25 * (tail[1] - at[1])];
        for (const end of [
          tail,
          [at[0] + dx - dy / 2, at[1] + dy + dx / 2],
          [at[0] + dx + dy / 2, at[1] + dy - dx / 2],
        ])
          line(at, end);
      }),
    );
  }
  const origin = [34 * unit, height - 26 * unit, 0];
  Object.assign(context, {
    font: `${13 * unit}px sans-serif`,
    fillStyle: "#5a626a",
    textAlign: "center",
    textBaseline: "middle",
  });
  for (let axis = 0; axis < sketch.dim && sketch.dim === 3; axis++) {
    const direction = [0, 1, 2].map(i => +(i === axis));
    stroke("#5a626a", () => line(origin, toward(origin, direction, 20)));
    context.fillText("xyz"[axis], ...toward(origin, direction, 29).slice(0, 2));
  }
}
