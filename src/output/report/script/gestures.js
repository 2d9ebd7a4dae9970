// Lets the wheel, a mouse, fingers and keys move the view.

/** @typedef {{ frame: () => Frame, moved: () => void, read: (pixel: number[]) => void }} Viewer */

// A wheel that is scrolling the page goes on doing so over a picture, until it rests for this many milliseconds.
const REST = 250;
let lastScroll = -Infinity;
addEventListener("wheel", event => event.defaultPrevented || (lastScroll = event.timeStamp), { passive: true });

/** @type {Record<string, number[] | undefined>} */
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
/** @type {Record<string, number | undefined>} */
const ZOOMS = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };

/** @param {HTMLCanvasElement} canvas @param {Viewer} viewer */
function listen(canvas, { frame, moved, read }) {
  /** The pixel of each button or finger that is down. @type {Map<number, number[]>} */
  const down = new Map();
  /** @param {MouseEvent} event */
  const pixelOf = event => {
    const box = canvas.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  };
  /** @param {number} factor @param {number[]} pixel */
  const zoomAt = (factor, [x, y]) => {
    const { left, top, width, height } = frame();
    zoomBy(factor, [(x - left) / width - 0.5, (y - top) / height - 0.5]);
  };
  /** @param {number[]} by @param {boolean} isShifted */
  const drag = (by, isShifted) => (sketch.dim === 2 || isShifted ? panBy : turnBy)(frame(), by);

  canvas.onpointerdown = event => {
    canvas.setPointerCapture(event.pointerId);
    down.set(event.pointerId, pixelOf(event));
    read(pixelOf(event));
  };
  canvas.onpointerup = canvas.onpointercancel = event => down.delete(event.pointerId);
  canvas.onpointermove = event => {
    const [from, to] = [down.get(event.pointerId), pixelOf(event)],
      other = [...down].find(([id]) => id !== event.pointerId)?.[1];
    if (!from) return read(to);
    down.set(event.pointerId, to);
    if (other) {
      // The other finger stays where it is, so the picture is zoomed about it, and then follows their middle.
      const [before, after] = [from, to].map(own => Math.hypot(own[0] - other[0], own[1] - other[1]));
      zoomAt(after / Math.max(before, 1), between(from, other, 0.5));
      panBy(frame(), [(to[0] - from[0]) / 2, (to[1] - from[1]) / 2]);
    } else {
      drag([to[0] - from[0], to[1] - from[1]], event.shiftKey);
    }
    moved();
  };
  /** @param {WheelEvent} event */
  const wheel = event => {
    const isScrolling = event.timeStamp - lastScroll < REST || (event.deltaY >= 0 && view.zoom === 1);
    if (isScrolling && !event.ctrlKey) return;
    event.preventDefault();
    zoomAt(2 ** (-(event.deltaMode ? 30 * event.deltaY : event.deltaY) / 300), pixelOf(event));
    moved();
  };
  canvas.addEventListener("wheel", wheel, { passive: false });
  canvas.onkeydown = event => {
    const [arrow, zoom, { left, top, width, height }] = [ARROWS[event.key], ZOOMS[event.key], frame()];
    if (event.ctrlKey || event.metaKey || event.altKey || !(arrow || zoom || event.key === "0")) return;
    event.preventDefault();
    if (arrow)
      drag(
        arrow.map(sign => 25 * sign),
        event.shiftKey,
      );
    else if (zoom) zoomBy(zoom);
    else Object.assign(view, structuredClone(START));
    moved();
    read([left + width / 2, top + height / 2]);
  };
}
