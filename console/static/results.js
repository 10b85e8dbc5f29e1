// A report of each kind of data, and the exports of one kind at a time.

import { address, get, post, request } from "./api.js";
import { action, capital, counted, draw, errorLine, field, h, loader, newTab, options, pill, prose, put, when } from "./dom.js";

const FORMATS = { csv: "Trial table (CSV)", xlsx: "Trial table (Excel)", columns: "Column dictionary", bids: "BIDS (zip)" };
const DOWNLOAD_MS = 60000;

const nameOf = ({ mode, venue }) => (mode ? `${capital(mode)}, ${venue}` : "Made outside the console");
const sizeOf = ({ participants, trials }) => `${counted(participants, "participant")}, ${counted(trials, "trial")}`;
const bullets = (notes) => notes.length > 0 && h("ul", { class: "soft small" }, notes.map((note) => h("li", {}, prose(note))));

export function resultsView(root, study) {
  const [line, exportLine] = [errorLine(), errorLine()];
  const exportNotes = h("div", { class: "stack", role: "status" });
  const reports = h("div", { class: "stack" });
  const data = h("select", { change: () => put(exportNotes) });

  const download = (format) => async () => {
    const [mode, venue] = data.value.split(" ");
    put(exportNotes, h("p", { class: "soft" }, "Exporting."));
    const response = await request("export", { format, mode, venue }).finally(() => put(exportNotes));
    const name = `${study.name}-${response.headers.get("Content-Disposition").split('"')[1]}`;
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
    put(exportNotes, h("p", {}, `Downloaded ${name}.`), bullets(JSON.parse(response.headers.get("Flickerlab-Notes"))));
  };

  const exports = h("fieldset", { class: "card stack" }, h("h2", {}, "Exports"),
    h("p", { class: "soft" }, "One row a trial. A later withdrawal cannot reach the files that you download."), field("Data", data),
    h("div", { class: "row" }, Object.entries(FORMATS).map(([format, label]) => action(label, exportLine, download(format)))),
    exportNotes, exportLine);
  put(root, h("div", { class: "columns even" },
    h("div", { class: "card stack" }, h("h2", {}, "Reports"),
      h("p", { class: "soft" }, `Real, pilot and simulated data never mix. The procedure of new sessions: ${study.procedure}.`), reports, line),
    exports));

  const refresh = loader(line, () => get("results"), (results) => {
    const { holdings } = results;
    const chosen = data.value;
    draw(data, holdings, () => options(!holdings.length ? [["", "No trials yet"]]
      : holdings.map((each) => [`${each.mode} ${each.venue}`, `${nameOf(each)}: ${sizeOf(each)}`])));
    if ([...data.options].some((option) => option.value === chosen)) data.value = chosen;
    exports.disabled = !holdings.length;
    draw(reports, results, () => !results.reports.length ? h("p", {}, "There are no trials yet.")
      : results.reports.map((report) => reportRow(report, holdings.find((each) => nameOf(each) === nameOf(report)))));
  });

  return { refresh };
}

/** Its progress and its problem come from the server, so that every tab shows them. */
function reportRow(report, holding) {
  const { mode, venue, page, made_at, current, making, notes, problem } = report;
  const [name, line] = [nameOf(report), errorLine()];
  const standing = making ? pill("In progress", "warn") : !page || !mode ? null : current ? pill("Up to date", "good") : pill("Out of date", "bad");
  return h("section", { class: "session stack", "aria-label": `Report: ${name}` },
    h("div", { class: "row" }, h("h3", {}, name), holding && h("span", { class: "soft" }, sizeOf(holding)), h("span", { role: "status" }, standing)),
    page ? h("p", {}, newTab("Open the report", address(page), { "data-key": `open ${name}` }), ` made on ${when(made_at)}.`,
      !mode ? " It says itself which data it has, and may be out of date." : !current && " The data or the settings have changed since.")
      : !making && h("p", {}, "There is no report yet."),
    making ? h("p", { class: "soft" }, "Analysing. Sessions go on meanwhile.") : [problem && h("p", { class: "error" }, prose(problem)), current && bullets(notes)],
    mode && h("div", { class: "row" }, action("Make the report", line, () => post("report", { mode, venue }),
      { class: !current && "primary", "aria-disabled": String(making), "data-key": `make ${name}` })),
    line);
}
