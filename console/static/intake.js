// The form that starts a session.

import { drafts, post } from "./api.js";
import { attempt, errorLine, field, form, h, options, put } from "./dom.js";

const SETTLING_MS = 400; // the second half of a double click must not answer the question

export function intakeForm(station, study) {
  const key = `intake ${station}`;
  const line = errorLine();
  const question = h("div");
  const answer = (id, label, choices, unasked = "Ask on the screen") =>
    field(label, h("select", { name: `answer ${id}` }, options([["", unasked], ...choices])));
  const element = form(line, () => start({}), { class: "stack", input: remember, "aria-label": "New session" },
    h("h3", {}, "New session"),
    h("div", { class: "fields" },
      field("Participant id", h("input", { name: "participant", required: true, autocapitalize: "off", spellcheck: "false" })),
      field("Age in years (optional)", h("input", { name: "age", inputmode: "decimal", pattern: "\\s*\\d{1,3}([.,]\\d+)?\\s*", title: "Years, such as 24 or 7.5" })),
      answer("consent", "Consent",
        [["participant", "Given by the participant"], ["guardian", `Given by a guardian (needed under ${study.consent_age})`]],
        study.consent ? undefined : "Not recorded"),
      study.questions.map(({ id, text, answers }) => answer(id, text, answers.map((each) => [each, each])))),
    h("div", { class: "row" }, h("button", { class: "primary" }, "Start session"),
      study.mode === "real" && h("label", { class: "check" }, h("input", { type: "checkbox", name: "pilot" }), "Pilot: keep it from the real data")),
    question, line);

  const typed = () => Object.fromEntries(new FormData(element));

  function remember() {
    put(question);
    drafts.set(key, typed());
  }

  async function start(confirmations) {
    const { participant, age, pilot, ...rest } = typed();
    const answers = Object.entries(rest).filter(([, value]) => value).map(([name, value]) => [name.split(" ")[1], value]);
    put(question);
    try {
      await post("start", {
        station, participant, ...confirmations,
        age: age.trim() ? Number(age.replace(",", ".")) : null,
        pilot: Boolean(pilot),
        answers: Object.fromEntries(answers),
      });
    } catch (error) {
      const wanted = { 409: "confirmed", 428: "confirm_age" }[error.status];
      if (!wanted) throw error;
      return ask(error.message, { ...confirmations, [wanted]: true });
    }
    element.reset();
    drafts.drop(key);
  }

  function ask(text, confirmations) {
    const yes = h("button", { type: "button", disabled: true, click: () => attempt(line, () => start(confirmations), yes) }, "Yes, start");
    const no = h("button", { type: "button", click: () => (put(question), element.participant.select()) }, "No, correct it");
    put(question, h("div", { class: "notice", role: "alert" }, h("p", {}, text), h("div", { class: "row" }, yes, no)));
    setTimeout(() => (yes.disabled = false), SETTLING_MS);
  }

  for (const [name, value] of Object.entries(drafts.get(key) ?? {})) {
    const control = element.elements.namedItem(name);
    if (control) control[control.type === "checkbox" ? "checked" : "value"] = value;
  }
  return element;
}
