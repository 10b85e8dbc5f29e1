// A session's times against their predictions, as a chart and as a table.

import { capital, counted, h, pill, seconds, svg, table } from "./dom.js";

export const ENDINGS = {
  completed: "Completed",
  time_limit: "Reached the time limit",
  participant_stopped: "Stopped by the participant",
  stopped: "Stopped",
  abandoned: "Abandoned",
  interrupted: "Interrupted",
};
const TONES = { hit: "good", miss: "warn", timeout: "warn", false_alarm: "warn", correct_rejection: "good", interrupted: "bad" };
// Outcomes differ in shape as well as in colour.
const SHAPES = {
  predicted: "m-6 0h12",
  hit: "m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0",
  miss: "m-4-4l8 8m0-8l-8 8",
  timeout: "m0-5l5 9h-10z",
  false_alarm: "m0-5l5 5l-5 5l-5-5z",
  correct_rejection: "m-4-4h8v8h-8z",
};
const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [520, 178, 42, 8, 10, 24];
const TICKS_S = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 60, 120, 300, 1200, 3600];

export const doneOf = (session) => session.trials.filter((trial) => !trial.practice).length;

/** How it was answered, where that was not by one click. */
function answer({ outcome, response_time_s, click_x, locate_time_s, confidence, wrong_clicks }) {
  const keyed = response_time_s != null && click_x == null;
  return [
    keyed && ({ timeout: "key, but no click", miss: "saw no change" }[outcome] ?? "by key"),
    locate_time_s != null && `located in ${seconds(locate_time_s)}`,
    wrong_clicks > 0 && counted(wrong_clicks, "wrong click"),
    confidence != null && `confidence ${confidence}`,
  ].filter(Boolean).join(", ");
}

/** Every trial, the latest first. */
export function trialTable(trials) {
  const small = (text) => text && [" ", h("span", { class: "small soft" }, text)];
  const timing = (trial) => trial.timing_ok ? "Good" : trial.timing_ok === null || trial.outcome === "interrupted" ? "Unknown"
    : [pill("Bad", "bad"), small(trial.timing_notes)];
  const columns = [
    ["#Trial", (trial) => trial.position],
    ["Pair", (trial) => [trial.pair, trial.practice && " (practice)", trial.catch && [" ", pill("Catch")]]],
    trials.some((trial) => trial.condition) && ["Condition", (trial) => trial.condition],
    ["Outcome", (trial) => [pill(capital(trial.outcome), TONES[trial.outcome]), small(answer(trial))]],
    ["#Time", (trial) => seconds(trial.response_time_s)],
    ["#Predicted", (trial) => !trial.catch && seconds(trial.predicted_s)],
    ["Timing", timing],
  ].filter(Boolean);
  return table(columns.map(([heading]) => heading), trials.toReversed().map((trial) => columns.map(([, cell]) => cell(trial))),
    `${counted(trials.length, "trial")}, the latest first`);
}

function mark(kind, x, y) {
  return svg("path", { class: kind, d: `M${x} ${y}${SHAPES[kind]}` });
}

/** Times are skewed, so the axis is logarithmic. */
export function chart({ trials, planned_trials, timeout_s, timeouts_s }) {
  const limits = new Map(Object.entries(timeouts_s));
  const ranOut = (trial) => ["timeout", "correct_rejection"].includes(trial.outcome);
  const timeOf = (trial) => trial.response_time_s ?? (ranOut(trial) ? limits.get(trial.condition) ?? timeout_s : null);
  const values = trials.flatMap((trial) => [timeOf(trial), trial.predicted_s]).filter((value) => value > 0);
  const low = Math.max(0.1, Math.min(1, ...values, timeout_s / 4));
  const high = Math.max(timeout_s, ...values);
  const slots = Math.max(trials.length, planned_trials + trials.filter((trial) => trial.practice).length);
  const x = (at) => LEFT + ((at + 0.5) / slots) * (WIDTH - LEFT - RIGHT);
  const y = (time) => HEIGHT - BOTTOM - (Math.log(Math.max(time, low) / low) / Math.log(high / low)) * (HEIGHT - TOP - BOTTOM);
  const step = Math.ceil(slots / 12);
  const first = trials[0]?.position;

  const drawing = svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Each trial's time against its prediction" },
    TICKS_S.filter((tick) => tick >= low && tick <= high).map((tick) => [
      svg("path", { class: "grid", d: `M${LEFT} ${y(tick)}H${WIDTH - RIGHT}` }),
      svg("text", { x: LEFT - 7, y: y(tick) + 4, "text-anchor": "end" }, `${tick} s`)]),
    first && Array.from({ length: Math.ceil(slots / step) }, (_, n) =>
      svg("text", { x: x(n * step), y: HEIGHT - 5, "text-anchor": "middle" }, first + n * step)),
    trials.map((trial, at) => {
      const [time, predicted] = [timeOf(trial), trial.catch ? null : trial.predicted_s];
      return svg("g", { class: trial.practice && "practice" },
        svg("title", {}, `${trial.pair}: ${capital(trial.outcome)} ${seconds(time)}, predicted ${seconds(predicted) || "nothing"}`),
        time > 0 && predicted > 0 && svg("path", { class: "stem", d: `M${x(at)} ${y(predicted)}V${y(time)}` }),
        predicted > 0 && mark("predicted", x(at), y(predicted)),
        time > 0 && trial.outcome in SHAPES && mark(trial.outcome, x(at), y(time)));
    }));
  const key = Object.keys(SHAPES).slice(0, trials.some((trial) => trial.catch) ? Infinity : 4).map((kind) =>
    h("span", {}, svg("svg", { viewBox: "-8 -8 16 16", "aria-hidden": "true" }, mark(kind, 0, 0)), capital(kind)));
  return h("figure", { class: "chart" }, drawing, h("figcaption", { class: "row" }, key));
}
