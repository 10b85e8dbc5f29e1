// The report and the exports, of one kind of data at a time.

import { get, post, request } from "./api.js";
import { action, attempt, capital, counted, draw, errorLine, field, h, options, put, when } from "./dom.js";

const FORMATS = { csv: "Trial table (CSV)", xlsx: "Trial table (Excel)", columns: "Column dictionary", bids: "BIDS (zip)" };
const DOWNLOAD_MS = 60000;

export function resultsView(root, study) {
  const [line, reportLine, exportLine] = [errorLine(), errorLine(), errorLine()];
  const [reportNotes, exportNotes] = [1, 2].map(() => h("div", { class: "soft", role: "status" }));
  const latest = h("p");
  const data = h("select");
  const selection = () => JSON.parse(data.value);
  const tell = (element, notes) => put(element, notes.map((note) => h("p", {}, note)));

  async function working(element, text, work) {
    let notes = [];
    tell(element, [text]);
    try {
      notes = await work();
    } finally {
      tell(element, notes);
    }
  }

  const report = () => working(reportNotes, "Analysing. Sessions go on meanwhile.", async () => {
    const notes = await post("report", selection());
    await refresh();
    return notes;
  });

  const download = (format) => () => working(exportNotes, "Exporting.", async () => {
    const response = await request("export", { format, ...selection() });
    const name = `${study.name}-${response.headers.get("Content-Disposition").split('"')[1]}`;
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
    return [`Downloaded ${name}.`, ...JSON.parse(response.headers.get("Flickerlab-Notes"))];
  });

  const tools = h("fieldset", { class: "columns even" },
    h("div", { class: "card stack" }, h("h2", {}, "Report"), latest,
      h("div", { class: "row" }, action("Make the report", reportLine, report, { class: "primary" })), reportNotes, reportLine),
    h("div", { class: "card stack" }, h("h2", {}, "Exports"),
      h("p", { class: "soft" }, "One row a trial. A later withdrawal cannot reach the files that you download."),
      h("div", { class: "row" }, Object.entries(FORMATS).map(([format, label]) => action(label, exportLine, download(format)))),
      exportNotes, exportLine));
  put(root, h("div", { class: "stack" },
    h("div", { class: "card stack" }, h("h2", {}, "Results"), h("div", { class: "row" }, field("Data", data)),
      h("p", { class: "soft" }, `Real, pilot and simulated data never mix. New sessions run with ${study.procedure}.`), line),
    tools));

  const refresh = () => attempt(line, async () => {
    const { holdings, report_at } = await get("results");
    const chosen = data.value;
    draw(data, holdings, () => options(!holdings.length ? [["{}", "No trials yet"]] : holdings.map(({ mode, venue, participants, trials }) =>
      [JSON.stringify({ mode, venue }), `${capital(mode)}, ${venue}: ${counted(participants, "participant")}, ${counted(trials, "trial")}`])));
    if ([...data.options].some((option) => option.value === chosen)) data.value = chosen;
    tools.disabled = !holdings.length;
    draw(latest, report_at, (at) => !at ? "There is no report yet."
      : [h("a", { href: "/report.html", target: "_blank", rel: "noopener" }, "Open the report"), ` made on ${when(at)}.`]);
  });

  return refresh;
}
