// A session's notes, saved as they are typed, and the notices on those that could not be.

import { field, h, prose, say, when } from "./dom.js";
import { outbox } from "./outbox.js";

export function notesEditor({ id: session, participant, notes, started_at }, label) {
  const status = h("div", { class: "soft small saved", role: "status" });
  const area = h("textarea", { rows: 2, class: "note", input: typed, blur: settle,
    settle: ({ detail: saved }) => stored(saved?.session === session ? saved.notes : recorded) });
  let key = outbox.all().find((draft) => draft.session === session)?.key;
  let recorded = notes;
  let shown = (area.value = outbox.get(key)?.notes ?? notes);
  let edited = false;

  function typed() {
    const begun = outbox.get(key) ? {} : { session, participant, started_at, was: shown };
    if (begun.session) key = outbox.newKey();
    shown = area.value;
    edited = true;
    outbox.write(key, { ...begun, notes: shown });
  }

  /** Shows the draft, or else the record; but the text never changes under someone's cursor. */
  function settle() {
    const draft = outbox.get(key);
    const typing = document.activeElement === area;
    if (!typing && area.value !== (draft?.notes ?? recorded)) shown = area.value = draft?.notes ?? recorded;
    status.classList.toggle("error", Boolean(draft?.problem));
    say(status, draft?.problem ? "Not saved yet" : draft ? "Saving" : edited ? "Saved" : "");
  }

  function stored(notes) {
    recorded = notes;
    settle();
  }

  return { session, participant, area, stored, element: h("div", {}, field(label, area), status) };
}

export const settleEditors = (saved) =>
  document.querySelectorAll("textarea.note").forEach((area) => area.dispatchEvent(new CustomEvent("settle", { detail: saved })));

/** Wherever the user goes, until the note is saved or given up. */
export function unsavedNotice({ key, participant, started_at, was, notes, theirs, problem, waiting }) {
  const conflict = !waiting && theirs != null;
  const button = (label, click) => h("button", { type: "button", "data-key": `${key} ${label}`, click }, label);
  const save = (text) => () => outbox.write(key, { was: theirs, notes: text, theirs: null, problem: null });
  const added = notes.startsWith(was) ? notes.slice(was.length) : notes;
  const version = (name, text) => h("div", {}, h("b", {}, name), h("blockquote", { tabindex: 0 }, text || "(empty)"));
  return h("div", { class: "alert unsaved", role: "group", "aria-label": `Unsaved notes on ${participant}` },
    h("p", {}, h("b", {}, `Notes on ${participant}`), started_at && ` (${when(started_at)})`, " are not saved. ", prose(problem),
      waiting && " This browser keeps them, and will save them."),
    !waiting && [
      h("div", { class: "versions" }, conflict && version("Saved", theirs), version("Yours", notes)),
      h("div", { class: "row" },
        conflict && [button("Keep both versions", save(`${theirs}\n${added.trim()}`.trim())), button("Keep mine", save(notes))],
        button("Discard mine", () => outbox.drop(key)))]);
}
