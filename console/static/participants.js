// The participants, and one of them with sessions, notes, exclusion and withdrawal.

import { drafts, get, post } from "./api.js";
import { action, attempt, capital, counted, draw, errorLine, facts, field, form, h, pill, put, table, when } from "./dom.js";
import { notesEditor } from "./notes.js";
import { chart, ENDINGS, trialTable } from "./trials.js";

export function participantsView(root) {
  const line = errorLine();
  const list = h("div", { class: "scroll" });
  const detail = h("div", { class: "card stack" });
  const search = h("input", { type: "search", autocomplete: "off", input: () => refresh() });
  let open = null;
  let asked = 0;
  put(root, h("div", { class: "columns browse" },
    h("div", { class: "card stack" }, h("h2", {}, "Participants"), field("Find an id or a withdrawal code", search), line, list), detail));

  function choose(id, notes = ["Choose a participant to see their sessions."]) {
    drafts.set("participant", id);
    open = id && participantPanel(id, (withdrawn) =>
      choose(null, [`${withdrawn.participant} is erased, with ${counted(withdrawn.trials, "trial")}.`, ...withdrawn.notes]));
    put(detail, open ? open.elements : notes.map((note) => h("p", { class: "soft", role: "status" }, note)));
  }

  function refresh() {
    const number = ++asked;
    open?.refresh();
    attempt(line, async () => {
      const found = await get("participants", { search: search.value });
      if (number === asked) draw(list, [found, open?.id], () => listing(found));
    });
  }

  function listing({ total, rows }) {
    if (!total) return h("p", { class: "soft" }, search.value ? "Nobody matches." : "Nobody has taken part yet.");
    const pick = (id) => () => {
      choose(id);
      refresh();
      detail.scrollIntoView({ block: "nearest" });
    };
    return [
      table(["Id", "Last session", "#Trials", "#Found", "#Bad timing"], rows.map((row) => [
        [h("button", { class: "link", "data-key": row.id, "aria-pressed": String(row.id === open?.id), click: pick(row.id) }, row.id),
          row.modes.split(",").map((mode) => mode !== "real" && [" ", pill(capital(mode), "warn")]),
          row.excluded && [" ", pill("Excluded", "bad")]],
        when(row.last_started_at), row.trials, row.hits, row.mistimed])),
      h("p", { class: "soft small" }, rows.length < total ? `The latest ${rows.length} of ${total}; search for the others.` : counted(total, "participant")),
    ];
  }

  choose(drafts.get("participant"));
  return refresh;
}

function participantPanel(id, erased) {
  const line = errorLine();
  const standing = h("div");
  const sessions = h("div", { class: "stack" });
  const shown = new Map();

  const key = `reason ${id}`;
  const reason = h("input", { required: true, value: drafts.get(key), input: () => drafts.set(key, reason.value) });
  const excludeLine = errorLine();
  const excluding = form(excludeLine, async () => {
    await post("exclude", { participant: id, reason: reason.value });
    reason.value = "";
    drafts.drop(key);
  }, { class: "stack" },
  h("p", { class: "soft" }, "Their trials are kept, but left out of fits, exposure and the analysis. This can be undone."),
  h("div", { class: "row end" }, field("Reason", reason), h("button", {}, "Exclude")), excludeLine);
  const exclusion = h("details", {}, h("summary", {}, "Exclude from the analysis"), excluding);

  const typed = h("input", { required: true, autocapitalize: "off" });
  const withdrawLine = errorLine();
  const withdrawing = form(withdrawLine, async () => {
    if (typed.value.trim().toLowerCase() !== id.toLowerCase()) throw new Error(`That is not ${id}; nothing was erased.`);
    const withdrawn = await post("withdraw", { participant: id });
    for (const each of [key, ...[...shown.keys()].map((session) => `notes ${session}`)]) drafts.drop(each);
    erased(withdrawn);
  }, { class: "stack" },
  h("p", { class: "soft" }, "Erases them from the store, its snapshots and the report, for good. The id cannot be used again."),
  h("div", { class: "row end" }, field(`Type ${id} to confirm`, typed), h("button", { class: "danger" }, "Erase for good")), withdrawLine);

  const refresh = () => attempt(line, async () => {
    const person = await get("participant", { participant: id });
    exclusion.hidden = Boolean(person.excluded);
    draw(standing, person.excluded, (why) => why && h("div", { class: "notice" }, h("p", {}, `Excluded: ${why}`),
      action("Include again", line, () => post("exclude", { participant: id, reason: null }))));
    for (const [at, session] of person.sessions.entries()) {
      if (!shown.has(session.id)) {
        const parts = { body: h("div", { class: "stack" }), trials: h("div"), editor: notesEditor(session, `Notes on session ${at + 1}`) };
        shown.set(session.id, parts);
        sessions.prepend(h("section", { class: "session stack" }, parts.body,
          h("details", {}, h("summary", {}, "Every trial"), parts.trials), parts.editor.element));
      }
      const { body, trials, editor } = shown.get(session.id);
      draw(body, { ...session, notes: "" }, () => describe(session, at + 1));
      draw(trials, session.trials, trialTable);
      editor.stored(session.notes);
    }
  });

  const withdrawal = h("details", {}, h("summary", {}, "Withdraw and erase"), withdrawing);
  return { id, refresh, elements: [h("h2", {}, id), line, standing, sessions, h("div", { class: "session stack" }, exclusion, withdrawal)] };
}

function describe(session, number) {
  return [
    h("h3", {}, `Session ${number} `, pill(ENDINGS[session.ending] ?? "Running", session.ending ? "" : "good"), " ",
      session.mode !== "real" && pill(capital(session.mode), "warn")),
    facts([
      ["Started", when(session.started_at) || "Unknown"],
      ["Venue", capital(session.venue)],
      ["Age", session.age ?? "Not given"],
      ...Object.entries(session.intake).map(([name, answer]) => [capital(name), answer]),
    ]),
    session.incidents.length > 0 && h("ul", { class: "small" }, session.incidents.map((text) => h("li", {}, text))),
    session.trials.length > 0 && chart(session),
  ];
}
