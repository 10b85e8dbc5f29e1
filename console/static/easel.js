// The editor's picture: marking it, and flickering it on request.

import { address } from "./api.js";
import { capital, h, options, put, say, svg } from "./dom.js";

export const TOOLS = {
  inside: "Click the object", outside: "Click to leave out", box: "Drag a box", paint: "Paint in", erase: "Paint out",
};
const MAX_FLICKER_MS = 30_000;
const ZOOM = 3;

export function easel({ draft, width, height, image_ms, blank_ms, grey }, { tool, radius, marked }) {
  const source = (name) => address("api/editor/picture", { draft, name });
  const images = Object.fromEntries(["original", "changed", "difference"].map((name) => [name, svg("image", { width, height })]));
  const outline = [svg("path", { class: "halo" }), svg("path", { class: "line" })];
  const [dots, pending] = [svg("g"), svg("g")];
  const overlay = svg("g", { class: "overlay" }, outline, dots, pending);
  const picture = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "The picture being edited",
    pointerdown: begin, pointermove: extend, pointerup: end, pointercancel: () => { stroke = null; put(pending); } },
    svg("rect", { width, height, fill: `rgb(${grey} ${grey} ${grey})` }), Object.values(images), overlay);
  const shown = h("select", { "aria-label": "Shown", change: still });
  const outlined = h("input", { type: "checkbox", checked: true, change: still });
  const near = h("input", { type: "checkbox", change: frame });
  const button = h("button", { type: "button", click: () => (timer ? still() : flicker()) });
  let timer, stroke, rested = 0;
  images.original.setAttribute("href", source("original"));

  function show(name) {
    picture.dataset.shown = name;
    for (const [each, image] of Object.entries(images)) image.style.visibility = each === name ? "" : "hidden";
  }

  function still() {
    if (timer) rested = performance.now() + image_ms + blank_ms; // so that quick presses cannot flash faster
    clearTimeout(timer);
    timer = null;
    say(button, "Flicker");
    overlay.style.visibility = outlined.checked ? "" : "hidden";
    show(shown.value);
  }

  /** A timer can be late but never early, so this is never faster than the server's times, which keep the limit. */
  function flicker() {
    const steps = [["original", image_ms], ["blank", blank_ms], ["changed", image_ms], ["blank", blank_ms]];
    const until = performance.now() + MAX_FLICKER_MS;
    const step = (at) => {
      if (performance.now() > until || !picture.checkVisibility()) return still();
      const [name, ms] = steps[at % steps.length];
      show(name);
      timer = setTimeout(step, Math.ceil(ms), at + 1);
    };
    say(button, "Stop");
    overlay.style.visibility = "hidden";
    timer = setTimeout(step, rested - performance.now(), 0);
  }

  function frame() {
    const box = outline[0].getBBox();
    const share = near.checked && box.width ? Math.min(ZOOM * Math.max(box.width / width, box.height / height, 0.05), 1) : 1;
    const start = (from, length, side) => Math.min(Math.max(from + (length - share * side) / 2, 0), side * (1 - share));
    picture.setAttribute("viewBox", [start(box.x, box.width, width), start(box.y, box.height, height), share * width, share * height].join(" "));
  }

  function place({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(picture.getScreenCTM().inverse());
    return [Math.floor(x), Math.floor(y)];
  }

  function begin(event) {
    if (timer) return still();
    const [x, y] = place(event);
    if (event.button || x < 0 || y < 0 || x >= width || y >= height) return;
    picture.setPointerCapture(event.pointerId);
    stroke = { tool: event.shiftKey && tool() === "inside" ? "outside" : tool(), path: [[x, y]] };
  }

  function extend(event) {
    if (!stroke) return;
    stroke.path.push(place(event));
    put(pending, drawing(markOf(stroke)));
  }

  function end() {
    const mark = stroke && markOf(stroke);
    stroke = null;
    put(pending);
    if (mark && !(mark.box && (mark.box[0] === mark.box[2] || mark.box[1] === mark.box[3]))) marked(mark);
  }

  function markOf({ tool, path }) {
    if (tool === "paint" || tool === "erase") return { tool, path, radius_px: radius(), adds: tool === "paint" };
    if (tool !== "box") return { tool, at: path[0] };
    const [xs, ys] = [width, height].map((side, axis) => [path[0], path.at(-1)].map((at) => Math.min(Math.max(at[axis], 0), side)));
    return { tool, box: [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)] };
  }

  function drawing({ tool, at, box, path, radius_px }) {
    if (at) return svg("path", { class: `dot ${tool}`, d: `M${at[0] + 0.5} ${at[1] + 0.5}h0` });
    if (box) return svg("path", { class: "box", d: `M${box[0]} ${box[1]}H${box[2]}V${box[3]}H${box[0]}Z` });
    return svg("path", { class: `stroke ${tool}`, d: `M${path.flat().join(" ")}h0`, "stroke-width": 2 * radius_px });
  }

  return {
    element: h("div", { class: "stack easel" }, picture,
      h("div", { class: "row" }, shown, h("label", { class: "check" }, outlined, "Outline"), h("label", { class: "check" }, near, "Close-up"),
        button, h("span", { class: "soft small" }, `It flashes ${(1000 / (image_ms + blank_ms)).toFixed(1)} times a second.`))),
    setOutline: (d) => outline.forEach((path) => path.setAttribute("d", d)),
    setMarks: (marks) => put(dots, marks.filter((mark) => mark.at || mark === marks.findLast(({ box }) => box)).map(drawing)),
    /** The name of the changed picture, or null. Only a study's own pair has a difference. */
    setChanged(name) {
      const names = ["original", name && "changed", name === "changed" && "difference"].filter(Boolean);
      if (shown.length !== names.length) {
        for (const each of names.slice(1)) images[each].setAttribute("href", source(each === "changed" ? name : each));
        put(shown, options(names.map((each) => [each, capital(each)]))).value = names.length === 2 ? "changed" : "original";
      }
      button.disabled = !name;
      still();
    },
  };
}
