// The participants, and one of them with sessions, notes, exclusion and withdrawal.

import { drafts, get, post } from "./api.js";
import { action, capital, counted, draw, errorLine, facts, field, form, h, loader, pill, prose, put, table, when } from "./dom.js";
import { notesEditor } from "./notes.js";
import { chart, ENDINGS, trialTable } from "./trials.js";

export function participantsView(root) {
  const line = errorLine();
  const list = h("div", { class: "scroll" });
  const detail = h("div", { class: "card stack" });
  const search = h("input", { type: "search", autocomplete: "off", input: () => find() });
  let open = null;
  put(root, h("div", { class: "columns browse" },
    h("div", { class: "card stack" }, h("h2", {}, "Participants"), field("Find an id or a withdrawal code", search), line, list), detail));

  function choose(id, notes = ["Choose a participant to see their sessions."]) {
    drafts.set("participant", id);
    open = id && participantPanel(id, (notes) => choose(null, notes));
    put(detail, open ? open.elements : notes.map((note) => h("p", { class: "soft", role: "status" }, prose(note))));
  }

  const find = loader(line, () => get("participants", { search: search.value }), (found) => draw(list, [found, open?.id], () => listing(found)));
  const refresh = () => Promise.all([open?.refresh(), find()]);

  function listing({ total, rows }) {
    if (!total) return h("p", { class: "soft" }, search.value ? "Nobody matches." : "Nobody has taken part yet.");
    const pick = (id) => () => {
      choose(id);
      refresh().then(() => detail.scrollIntoView({ block: "nearest" }));
    };
    return [
      table(["Id", "Last session", "#Trials", "#Found", "#Bad timing"], rows.map((row) => [
        [h("button", { class: "link", "data-key": `participant ${row.id}`, "aria-pressed": String(row.id === open?.id), click: pick(row.id) }, row.id),
          row.modes.split(",").map((mode) => mode !== "real" && [" ", pill(capital(mode), "warn")]),
          row.excluded && [" ", pill("Excluded", "bad")]],
        when(row.last_started_at), row.trials, row.hits, row.mistimed])),
      h("p", { class: "soft small" }, rows.length < total ? `${rows.length} of ${total}; search for the others.` : counted(total, "participant")),
    ];
  }

  choose(drafts.get("participant"));
  return { refresh };
}

function participantPanel(id, erased) {
  const line = errorLine();
  const [title, standing] = [h("h2"), h("div", { role: "status" })];
  const sessions = h("div", { class: "stack" });
  const shown = new Map();

  const key = `reason ${id}`;
  const reason = h("input", { required: true, value: drafts.get(key), input: () => drafts.set(key, reason.value) });
  const excludeLine = errorLine();
  const excluding = form(excludeLine, async () => {
    await post("exclude", { participant: id, reason: reason.value });
    reason.value = "";
    drafts.drop(key);
    await refresh();
    standing.querySelector("button")?.focus();
  }, { class: "stack" },
  h("p", { class: "soft" }, "Their trials are kept, but left out of fits, exposure and the analysis. This can be undone."),
  h("div", { class: "row end" }, field("Reason", reason), h("button", {}, "Exclude")));
  const exclusion = h("details", {}, h("summary", { "data-key": "exclusion" }, "Exclude from the analysis"), excluding);

  const typed = h("input", { required: true, autocapitalize: "off" });
  const withdrawLine = errorLine();
  const withdrawing = form(withdrawLine, async () => {
    if (typed.value.trim().toLowerCase() !== id.toLowerCase()) throw new Error(`That is not ${id}; nothing was erased.`);
    erasing = true;
    const { trials, notes } = await post("withdraw", { participant: id }).finally(() => (erasing = false));
    gone([`${id} is erased, with ${counted(trials, "trial")}.`, ...notes]);
  }, { class: "stack" },
  h("p", { class: "soft" }, "Erases them from the store, its snapshots and the reports, for good. The id cannot be used again."),
  h("div", { class: "row end" }, field(`Type ${id} to confirm`, typed), h("button", { class: "danger" }, "Erase for good")), withdrawLine);

  let erasing = false;
  function gone(notes) {
    drafts.drop(key);
    if (title.isConnected) erased(notes);
  }

  const ask = () => get("participant", { participant: id }).catch((error) => (error.kind === "ErasedAlready" ? null : Promise.reject(error)));
  const refresh = loader(line, ask, (person) => {
    if (!person) return erasing || gone(["The participant who was open here has withdrawn, and is erased."]);
    draw(title, Boolean(person.excluded), (excluded) => [id, " ", excluded && pill("Excluded", "bad")]);
    draw(standing, person.excluded, (why) => why && h("div", { class: "notice" }, h("p", {}, `Excluded: ${why}`),
      action("Include again", excludeLine, () => post("exclude", { participant: id, reason: null }), { "data-key": "exclusion" })));
    exclusion.hidden = Boolean(person.excluded);
    if (person.excluded) exclusion.open = false;
    for (const [at, session] of person.sessions.entries()) {
      if (!shown.has(session.id)) {
        const parts = { body: h("div", { class: "stack" }), trials: h("div"), editor: notesEditor(session, `Notes on session ${at + 1}`) };
        shown.set(session.id, parts);
        sessions.prepend(h("section", { class: "session stack" }, parts.body,
          h("details", {}, h("summary", {}, "Every trial"), parts.trials), parts.editor.element));
      }
      const { body, trials, editor } = shown.get(session.id);
      draw(body, { ...session, notes: "" }, () => describe(session, at + 1));
      draw(trials, finished(session), trialTable);
      editor.stored(session.notes);
    }
  });

  const withdrawal = h("details", {}, h("summary", {}, "Withdraw and erase"), withdrawing);
  return { id, refresh, elements: [title, line, sessions, h("div", { class: "session stack" }, standing, exclusion, excludeLine, withdrawal)] };
}

/** The record has a trial as interrupted while it runs. */
const finished = ({ trials, ending }) => (!ending && trials.at(-1)?.outcome === "interrupted" ? trials.slice(0, -1) : trials);

function describe(session, number) {
  return [
    h("h3", {}, `Session ${number} `, pill(ENDINGS[session.ending] ?? "Running", session.ending ? "" : "good"), " ",
      session.mode !== "real" && pill(capital(session.mode), "warn")),
    facts([
      ["Started", when(session.started_at) || "Unknown"],
      ["Venue", capital(session.venue)],
      ["Age", session.age ?? "Not given"],
      ...(session.group ? [["Group", session.group]] : []),
      ...Object.entries(session.intake).map(([name, answer]) => [capital(name), answer]),
    ]),
    session.incidents.length > 0 && h("ul", { class: "small" }, session.incidents.map((text) => h("li", {}, prose(text)))),
    session.trials.length > 0 && chart(session),
  ];
}
