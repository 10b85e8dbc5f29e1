// Each pair with how it has done, and how full the design's cells are.

import { address, drafts, get, post } from "./api.js";
import { answersHidden, answersSwitch } from "./answers.js";
import { cellsCard } from "./cells.js";
import { action, capital, counted, draw, errorLine, field, h, loader, newTab, options, put, seconds, table } from "./dom.js";

const LISTED_PAIRS = 500;
const percent = (share) => (share == null ? "" : `${Math.round(100 * share)}%`);
const COLUMNS = [
  ["Pair", "pair"], ["#Shown", "shown"], ["#Found rate", "found_share", percent], ["#Median time", "median_time_s", seconds],
  ["#Found", "hits"], ["#Missed", "misses"], ["#Timed out", "timeouts"], ["#As catch", "catch_trials"],
  ["#Mean position", "mean_position", (mean) => mean?.toFixed(1)],
];
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

export function pairsView(root, study) {
  const [line, sheetLine] = [errorLine(), errorLine()];
  const [cells, list, sheet] = [h("div"), h("div", { class: "stack pairs" }), h("div", { class: "row" })];
  const select = (names, value) =>
    Object.assign(h("select", { change: () => refresh() }, options(names.map((name) => [name, capital(name)]))), { value });
  const mode = select(["real", "pilot", "simulated"], study.mode);
  const venue = select(["lab", "kiosk"], study.kiosk ? "kiosk" : "lab");
  const answers = answersSwitch(show);
  const seated = h("div", { class: "notice" }, h("p", {}, "A participant is at a station, and may see this screen."), answers.element);
  let pairs;
  put(root, h("div", { class: "stack" }, h("div", { class: "row" }, field("Data", mode), field("Venue", venue)), cells,
    h("div", { class: "card stack" }, h("h2", {}, "Pairs"),
      h("p", { class: "soft" }, `Under the ${study.policy} policy, without practice and excluded participants. Times are of the changes that were found.`),
      seated, sheet, sheetLine, line, list)));

  const asked = () => ({ mode: mode.value, venue: venue.value });
  const ask = () => Promise.all([get("exposure", asked()), get("cells", asked()), get("contact-sheet")]);
  const refresh = loader(line, ask, ([exposure, filled, made]) => {
    draw(cells, filled, cellsCard);
    pairs = exposure;
    draw(sheet, made, ({ page, current }) => [
      page && newTab("Open the contact sheet", address(page), { "data-key": "sheet" }),
      h("span", { class: "soft" }, page && !current ? "It is older than the table of pairs." : "The contact sheet shows every change."),
      !current && action("Make the contact sheet", sheetLine, () => post("contact-sheet"), { "data-key": "sheet" })]);
    show();
  });

  function sortBy(key) {
    const order = drafts.get("order");
    drafts.set("order", { key, descending: order?.key === key && !order.descending });
    show();
  }

  function show() {
    answers.update();
    if (pairs) draw(list, [pairs, drafts.get("order"), seated.hidden || !answersHidden()], (data) => listing(...data, sortBy));
  }

  function follow(state) {
    seated.hidden = state.stations.every((station) => ["idle", "offline"].includes(station.state));
    show();
  }

  return { refresh, follow };
}

/** Pairs without a value come last, whichever way it goes. */
function sorted(pairs, { key, descending }) {
  const compare = key === "pair" ? byName : (a, b) => a - b;
  return pairs.toSorted((a, b) => (a[key] == null) - (b[key] == null) || (descending ? -1 : 1) * compare(a[key], b[key]));
}

function listing(pairs, order, pictured, sortBy) {
  const counts = pairs.map((pair) => pair.shown);
  const [least, most] = [Math.min(...counts), Math.max(...counts)];
  const range = least === most ? counted(most, "time") : `${least} to ${most} times`;
  const columns = COLUMNS.filter(([, key]) => key !== "catch_trials" || pairs.some((pair) => pair.catch_trials));
  const named = (pair) => h("span", { class: "pictured" },
    pictured && h("img", { loading: "lazy", src: address("api/still", { pair, image: "thumbnail" }), alt: "", width: 88, height: 60 }), pair);
  const element = table(columns.map(([heading]) => heading), (order ? sorted(pairs, order) : pairs).slice(0, LISTED_PAIRS).map((pair) =>
    columns.map(([, key, format]) => (key === "pair" ? named(pair.pair) : format ? format(pair[key]) : pair[key]))));
  element.classList.add("sortable");
  for (const [at, heading] of element.querySelectorAll("th").entries()) {
    const key = columns[at][1];
    heading.ariaSort = key !== order?.key ? null : order.descending ? "descending" : "ascending";
    put(heading, h("button", { type: "button", class: "repeats", "data-key": `sort ${key}`, click: () => sortBy(key) }, heading.textContent));
  }
  return [
    h("p", {}, `${counted(pairs.length, "pair")}, each shown ${range}.`,
      least === 0 && most > 0 && ` ${counts.filter((count) => !count).length} not yet shown.`,
      pairs.length > LISTED_PAIRS && ` The first ${LISTED_PAIRS} in this order are listed.`),
    element,
  ];
}
