// A session's notes, saved as they are typed.

import { drafts, post } from "./api.js";
import { field, h, put } from "./dom.js";

const QUIET_MS = 600;
const RETRY_MS = 2000;
const MAX_NOTES = 20000;

export function notesEditor(session, label) {
  const key = `notes ${session.id}`;
  const draft = drafts.get(key);
  let was = draft?.was ?? session.notes; // what the store held when this text was begun
  let heard = session.notes;
  let saving = false;
  let timer;
  const status = h("div", { class: "soft small saved", role: "status" });
  const area = h("textarea", { rows: 2, maxlength: MAX_NOTES, input: () => saveIn(QUIET_MS), change: () => saveIn(0) });
  area.value = draft?.notes ?? was;
  if (draft) saveIn(0);

  function saveIn(delay) {
    drafts.set(key, { was, notes: area.value });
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
      put(status, "Saved");
    } catch (error) {
      put(status, h("span", { class: "error" }, `Not saved. ${error.message} `),
        error.status === 412 && h("button", { type: "button", click: keepBoth }, "Keep both versions"));
      if (!error.status || error.status === 401) timer = setTimeout(() => area.isConnected && save(), RETRY_MS);
    } finally {
      saving = false;
    }
  }

  function keepBoth() {
    const mine = area.value.startsWith(was) ? area.value.slice(was.length) : area.value;
    area.value = `${heard}\n${mine.trim()}`;
    was = heard;
    saveIn(0);
  }

  /** Takes over what was saved elsewhere, unless something typed here is waiting. */
  function stored(notes) {
    if (notes === heard) return;
    heard = notes;
    if (area.value === was && !saving && notes !== was) area.value = was = notes;
  }

  return { session: session.id, element: h("div", {}, field(label, area), status), stored };
}
