// One view serves every figure.

/**
 * The picture has the rectangle `left`, `top`, `width` and `height`, within the margins of its axes.
 * @typedef {{ left: number, top: number, width: number, height: number, scale: number }} Frame
 * @typedef {Frame & { project: (point: Point) => number[] }} Camera
 */

const START = { turn: sketch.dim === 3 ? 0.65 : 0, tilt: sketch.dim === 3 ? 0.5 : 0, zoom: 1, shift: [0, 0] };
const view = structuredClone(START);
const MOST_ZOOM = 2000;
// These are the left, top, right and bottom margins, and the room that a whole plane model leaves within them.
const MARGINS = sketch.dim === 3 ? [0, 0, 0, 0] : [farOff(sketch.up) ? 66 : 46, 16, 8, 34];
const PADDING = sketch.dim === 3 ? 34 : 20;

/** Says whether the coordinates along an axis are long to write. @param {number} axis */
function farOff(axis) {
  return Math.abs(sketch.middle[axis]) + sketch.size[axis] > 5000;
}

/** Returns the height that suits a figure of this width. @param {number} width */
function heightFor(width) {
  const [left, top, right, bottom] = MARGINS,
    shape = Math.min(0.75, Math.max(0.18, sketch.size[sketch.up] / sketch.size[LEVEL[0]]));
  return Math.round(
    sketch.dim === 3 ? 0.8 * width : shape * (width - left - right - 2 * PADDING) + top + bottom + 2 * PADDING,
  );
}

/** Returns the camera of a figure. It projects a point to pixels and a depth. @param {number[]} size @returns {Camera} */
function cameraFor([wholeWidth, wholeHeight]) {
  const [left, top, right, bottom] = MARGINS,
    [width, height] = [wholeWidth - left - right, wholeHeight - top - bottom],
    [first, second] = LEVEL,
    { up, size } = sketch;
  const [cos, sin, cosTilt, sinTilt] = [view.turn, view.tilt].flatMap(angle => [Math.cos(angle), Math.sin(angle)]);
  const across = Math.abs(cos) * size[first] + Math.abs(sin) * size[second],
    deep = Math.abs(sin) * size[first] + Math.abs(cos) * size[second],
    tall = Math.abs(cosTilt) * size[up] + Math.abs(sinTilt) * deep,
    scale = view.zoom * Math.min((width - 2 * PADDING) / across, (height - 2 * PADDING) / tall);
  const centre = [left + width * (0.5 + view.shift[0]), top + height * (0.5 + view.shift[1])];
  /** @param {Point} point */
  const project = point => {
    const away = sin * point[first] + cos * point[second];
    return [
      centre[0] + scale * (cos * point[first] - sin * point[second]),
      centre[1] - scale * (cosTilt * point[up] + sinTilt * away),
      scale * (cosTilt * away - sinTilt * point[up]),
    ];
  };
  return { left, top, width, height, scale, project };
}

/** Moves the picture by so many pixels. @param {Frame} frame @param {number[]} by */
function panBy(frame, [dx, dy]) {
  view.shift = [view.shift[0] + dx / frame.width, view.shift[1] + dy / frame.height];
}

/** @param {Frame} frame @param {number[]} by */
function turnBy(frame, [dx, dy]) {
  view.turn += (4 * dx) / frame.width;
  view.tilt = Math.max(-Math.PI / 2, Math.min(Math.PI / 2, view.tilt + (3 * dy) / frame.height));
}

/** Zooms about a place, which is given in shares of the picture from its centre. @param {number} factor @param {number[]} about */
function zoomBy(factor, about = [0, 0]) {
  const zoom = Math.max(1, Math.min(MOST_ZOOM, view.zoom * factor));
  view.shift = zoom === 1 ? [0, 0] : view.shift.map((shift, k) => about[k] + ((shift - about[k]) * zoom) / view.zoom);
  view.zoom = zoom;
}
