// Unpacks the sketch, and finds the triangles that can be seen.
"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const sketch = data.sketch,
  corners = sketch.dim + 1,
  extent = Math.hypot(...sketch.size);

function bytes(text) {
  const raw = atob(text),
    values = new Uint8Array(raw.length);
  for (let i = 0; i < raw.length; i++) values[i] = raw.charCodeAt(i);
  return values;
}

const points = new Float32Array(bytes(sketch.points).buffer),
  vertexCount = points.length / 3;
const indices = new Int32Array(sketch.count * corners);
{
  const packed = bytes(sketch.indices);
  for (let k = 0, at = 0, index = 0; k < indices.length; k++) {
    let bits = 0,
      shift = 0,
      byte;
    do {
      byte = packed[at++];
      bits |= (byte & 127) << shift;
      shift += 7;
    } while (byte > 127);
    indices[k] = index += (bits >>> 1) ^ -(bits & 1);
  }
}

// The simplices that are there in a stage.
function present(runs) {
  const list = [];
  let start = 0;
  runs.forEach((length, k) => {
    if (k % 2 === 0) for (let i = 0; i < length; i++) list.push(start + i);
    start += length;
  });
  return list;
}

const surfaces = new Map();

// The vertices of the outer triangles, three by three.
function surface(runs) {
  const key = runs.join();
  if (surfaces.has(key)) return surfaces.get(key);
  const open = new Map();
  for (const simplex of present(runs)) {
    const own = indices.slice(simplex * corners, (simplex + 1) * corners).sort();
    for (let skip = sketch.dim === 3 ? 0 : 3; skip < 4; skip++) {
      const a = own[skip < 1 ? 1 : 0],
        b = own[skip < 2 ? 2 : 1],
        c = own[skip < 3 ? 3 : 2];
      const name = (a * vertexCount + b) * vertexCount + c;
      if (!open.delete(name)) open.set(name, [a, b, c]);
    }
  }
  surfaces.set(key, [...open.values()].flat());
  return surfaces.get(key);
}

// The triangles in which a plane cuts the tetrahedra. Each corner is two vertices and the share of the second.
function section(runs, distance) {
  const cut = [];
  for (const simplex of present(runs)) {
    let beyond = 0;
    for (let k = 0; k < 4; k++) beyond += distance[indices[4 * simplex + k]] > 0;
    if (beyond % 4 === 0) continue;
    const own = [...indices.subarray(4 * simplex, 4 * simplex + 4)],
      ends = [];
    for (const a of own)
      for (const b of own) {
        if (distance[a] > 0 && distance[b] <= 0) ends.push([a, b, distance[a] / (distance[a] - distance[b])]);
      }
    cut.push(ends.slice(0, 3));
    if (ends.length === 4) cut.push(ends.slice(1));
  }
  return cut;
}
