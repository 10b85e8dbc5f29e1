// What the participant sees. A trial is shown as a still picture: nothing in this view flickers.

import { answersHidden, answersSwitch } from "./answers.js";
import { address } from "./api.js";
import { capital, draw, h, say, seconds, svg } from "./dom.js";

const CLOSE_UP_MARGIN = 1.7;

export function stagePanel() {
  const screen = h("div", { class: "screen" });
  const caption = h("figcaption");
  const closeUps = h("div", { class: "close-ups" });
  const clock = h("span", { class: "clock" });
  let latest;
  const answers = answersSwitch(() => update(latest));
  const element = h("figure", { class: "stage" },
    h("div", { class: "row spread" }, h("h3", {}, "On the participant's screen"), answers.element),
    screen, h("div", { class: "under" }, h("div", {}, clock, caption), closeUps));

  function update(station) {
    latest = station;
    const { page, picture, linked } = station;
    const hidden = answersHidden();
    answers.update();
    const shown = linked && picture && !hidden ? picture.trial.id : null;
    draw(screen, [shown, page, hidden, linked, Boolean(picture)], () => {
      if (!linked) return h("p", { class: "page" }, "Unknown while there is no link");
      if (shown) return scene(picture);
      return picture ? h("p", { class: "page" }, "A trial is on the screen") : page && pageText(page);
    });
    if (shown) markClick(screen.firstChild, picture);
    if (shown) markGaze(screen.firstChild, station);
    draw(closeUps, shown, () => shown && !picture.trial.catch && ["original", "changed"].map((image) => closeUp(picture, image)));
    const trial = linked && picture?.trial;
    say(clock, !trial ? "" : !picture.solved ? `Searching for ${Math.floor(picture.elapsed_s)} s`
      : hidden ? "Over" : `${capital(trial.outcome)} ${seconds(trial.response_time_s)}`);
    say(caption, !trial ? "" : `${trial.practice ? "Practice" : "Trial"} ${trial.position}${hidden ? "." : details(trial)}`);
  }
  return { element, update };
}

function details({ pair, condition, catch: unchanged, predicted_s }) {
  const forecast = unchanged ? " A catch trial: nothing changes." : predicted_s ? ` Predicted ${seconds(predicted_s)}.` : "";
  return `, ${pair}${condition && `, condition ${condition}`}.${forecast}`;
}

function still({ trial, width, height }, image) {
  const href = address("api/still", { pair: trial.pair, image });
  return svg("image", { href, width, height, preserveAspectRatio: "none" });
}

/** Layers are in the picture's pixels. The last two are for gaze and the click. */
function scene(picture) {
  const { width, height, trial } = picture;
  const label = `${trial.pair}, ${trial.catch ? "where nothing changes" : "with the change outlined"}`;
  return svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    trial.catch ? still(picture, "plain") : [still(picture, "original"), spotlight(picture)],
    svg("g", { class: "gaze" }), svg("g", { class: "click" }));
}

/** A small outline is itself hard to find in a busy picture, so the rest is dimmed. */
function spotlight({ box: [left, top, right, bottom], width, height }) {
  const [rx, ry] = [right - left, bottom - top].map((side) => side / Math.SQRT2 + width / 30);
  const hole = `M${(left + right) / 2 - rx} ${(top + bottom) / 2}a${rx} ${ry} 0 1 0 ${2 * rx} 0a${rx} ${ry} 0 1 0 ${-2 * rx} 0`;
  return svg("svg", { width, height }, svg("path", { class: "dimmed", d: `M0 0H${width}V${height}H0z${hole}` }));
}

function markClick(drawing, { trial, width }) {
  const arm = width / 70;
  const d = `M${trial.click_x - arm} ${trial.click_y}h${2 * arm}M${trial.click_x} ${trial.click_y - arm}v${2 * arm}`;
  draw(drawing.lastChild, d, () => trial.click_x != null && [svg("path", { d, class: "halo" }), svg("path", { d })]);
}

function markGaze(drawing, { gaze, info, picture: { width, height } }) {
  const [left, top] = [info.width_px - width, info.height_px - height].map((margin) => Math.floor(margin / 2));
  draw(drawing.lastChild.previousSibling, gaze?.trail, () => {
    if (!gaze?.trail.length) return false;
    const points = gaze.trail.map(([x, y]) => [x - left, y - top]);
    const [cx, cy] = points.at(-1);
    const marks = (attributes) => [svg("polyline", { points: points.join(" "), ...attributes }),
      svg("circle", { cx, cy, r: width / 50, ...attributes })];
    return [marks({ class: "halo" }), marks({})];
  });
}

function closeUp(picture, image) {
  const [left, top, right, bottom] = picture.box;
  const side = Math.max(80, CLOSE_UP_MARGIN * Math.max(right - left, bottom - top));
  const within = (from, to, length) => Math.max(0, Math.min((from + to - side) / 2, length - side));
  const viewBox = `${within(left, right, picture.width)} ${within(top, bottom, picture.height)} ${side} ${side}`;
  return h("div", {}, svg("svg", { viewBox, role: "img", "aria-label": `Close-up, ${image}` }, still(picture, image)), capital(image));
}

function pageText(page) {
  return h("div", { class: "page", tabindex: 0, role: "group", "aria-label": "The page on the screen" },
    h("b", {}, page.title),
    page.body && h("p", {}, page.body),
    page.notice && h("p", { class: "warning" }, page.notice),
    page.buttons.length > 0 && h("ul", {}, page.buttons.map((button) => h("li", {}, button.label))),
    page.hint && h("p", { class: "small" }, page.hint));
}
