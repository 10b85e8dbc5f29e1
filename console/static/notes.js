// A session's notes, saved as they are typed.

import { drafts, get, post } from "./api.js";
import { field, h, put } from "./dom.js";

const QUIET_MS = 600;
const RETRY_MS = 1000;

const unsaved = new Set();
addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());

export function notesEditor(session, label) {
  const key = `notes ${session.id}`;
  const draft = drafts.get(key);
  let was = draft?.was ?? session.notes; // what the store held when this text was begun
  let saving = false;
  let timer;
  const status = h("div", { class: "soft small saved", role: "status" });
  const area = h("textarea", { rows: 2, input: () => saveIn(QUIET_MS) });
  area.value = draft?.notes ?? was;
  if (draft) saveIn(0);

  function saveIn(delay) {
    drafts.set(key, { was, notes: area.value });
    unsaved.add(key);
    put(status, "Saving");
    clearTimeout(timer);
    timer = setTimeout(save, delay);
  }

  async function save() {
    if (saving) return saveIn(QUIET_MS);
    const notes = area.value;
    saving = true;
    try {
      await post("notes", { session: session.id, notes, was });
      was = notes;
      if (area.value !== notes) return saveIn(QUIET_MS);
      drafts.drop(key);
      unsaved.delete(key);
      put(status, "Saved");
    } catch (error) {
      put(status, h("span", { class: "error" }, `Not saved. ${error.message} `),
        error.status === 412 && h("button", { type: "button", click: keepBoth }, "Keep both versions"));
      if (!error.status || error.status === 401) timer = setTimeout(save, RETRY_MS);
    } finally {
      saving = false;
    }
  }

  async function keepBoth() {
    const { sessions } = await get("participant", { participant: session.participant });
    const theirs = sessions.find(({ id }) => id === session.id).notes;
    const mine = area.value.startsWith(was) ? area.value.slice(was.length) : area.value;
    area.value = `${theirs}\n${mine.trim()}`;
    was = theirs;
    saveIn(0);
  }

  /** Takes over what was saved elsewhere, unless someone is typing here. */
  function stored(notes) {
    if (notes !== was && area.value === was && !saving && document.activeElement !== area) area.value = was = notes;
  }

  return { session: session.id, element: h("div", {}, field(label, area), status), stored };
}
