// How full the cells of the study's design are.

import { capital, h, pill, table } from "./dom.js";

export function cellsCard(cells) {
  if (!cells.length) return null;
  const most = Math.max(1, ...cells.map((cell) => cell.trials));
  const factors = [...new Set(cells.flatMap((cell) => Object.keys(cell.levels)))];
  const columns = [
    cells.some((cell) => cell.group) && ["Group", (cell) => cell.group],
    cells.some((cell) => cell.condition) && ["Condition", (cell) => cell.condition],
    ...factors.map((factor) => [capital(factor), (cell) => cell.levels[factor]]),
    cells.some((cell) => cell.catch) && ["Kind", (cell) => (cell.catch ? "Catch" : "Change")],
    ["#People", (cell) => cell.participants],
    ["#Trials", (cell) => cell.trials || pill("Empty", "warn")],
    ["#Looks at a pair", ({ least_shown, most_shown }) => (least_shown === most_shown ? most_shown : `${least_shown} to ${most_shown}`)],
    ["Against the fullest", (cell) => h("progress", { value: cell.trials, max: most, "aria-hidden": "true" })],
  ].filter(Boolean);
  return h("section", { class: "card stack", "aria-label": "Design cells" }, h("h2", {}, "The design's cells"),
    h("p", { class: "soft" }, "Without practice, trials that were cut short and excluded participants."),
    h("div", { class: "scroll cells", tabindex: 0 }, table(columns.map(([heading]) => heading), cells.map((cell) => columns.map(([, value]) => value(cell))))));
}
