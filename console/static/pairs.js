// How often each pair has been shown.

import { get } from "./api.js";
import { attempt, counted, draw, errorLine, field, h, options, put, table } from "./dom.js";

const LISTED_PAIRS = 500;
const ORDERS = {
  "As in pairs.csv": () => 0,
  "Least shown first": (a, b) => a.shown - b.shown,
  "Most shown first": (a, b) => b.shown - a.shown,
};

export function pairsView(root, study) {
  const line = errorLine();
  const list = h("div", { class: "stack" });
  const select = (names, value, change) => Object.assign(h("select", { change }, options(names.map((name) => [name, name]))), { value });
  const mode = select(["real", "pilot", "simulated"], study.mode, refresh);
  const venue = select(["lab", "kiosk"], study.kiosk ? "kiosk" : "lab", refresh);
  const order = select(Object.keys(ORDERS), "As in pairs.csv", refresh);
  let asked = 0;
  put(root, h("div", { class: "card stack" },
    h("div", { class: "row spread end" },
      h("div", {}, h("h2", {}, "Exposure"),
        h("p", { class: "soft" }, `Looks at each pair under the ${study.policy} policy, without practice and excluded participants.`)),
      h("div", { class: "row" }, field("Data", mode), field("Venue", venue), field("Order", order))),
    line, list));

  function refresh() {
    const number = ++asked;
    attempt(line, async () => {
      const pairs = await get("exposure", { mode: mode.value, venue: venue.value });
      if (number === asked) draw(list, pairs.sort(ORDERS[order.value]), listing);
    });
  }

  return refresh;
}

function listing(pairs) {
  const counts = pairs.map((pair) => pair.shown);
  const [least, most] = [Math.min(...counts), Math.max(...counts)];
  const range = least === most ? counted(most, "time") : `${least} to ${most} times`;
  return [
    h("p", {}, `${counted(pairs.length, "pair")}, each shown ${range}. ${counts.filter((count) => !count).length} not yet shown.`,
      pairs.length > LISTED_PAIRS && ` The first ${LISTED_PAIRS} are listed.`),
    table(["Pair", "#Shown", "Against the most shown", "#Found", "#Missed", "#Timed out", "#Mean position"],
      pairs.slice(0, LISTED_PAIRS).map((pair) => [
        pair.pair, pair.shown, h("progress", { value: pair.shown, max: most || 1, "aria-hidden": "true" }),
        pair.hits, pair.misses, pair.timeouts, pair.mean_position?.toFixed(1)])),
  ];
}
