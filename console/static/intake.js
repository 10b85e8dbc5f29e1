// The form that starts a session.

import { drafts, post } from "./api.js";
import { attempt, errorLine, field, form, h, options, prose, put, say } from "./dom.js";

// For each question that the server may ask, its answers and what they add to the request.
const ANSWERS = {
  NeedsConfirmation: { "Yes, start": { confirmed: true } },
  AgeNeedsConfirmation: { "Yes, start at this age": { confirm_age: true } },
  PilotNeedsConfirmation: { "Start as a pilot": { confirmed: true, pilot: true }, "Start as real data": { confirmed: true } },
};

// A group is for good, so leaving it to be assigned must be a choice. No group's name is a space.
const ASSIGNED = " ";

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
      study.groups.length > 0 && field("Group", h("select", { name: "group", required: true },
        options([["", "Choose"], [ASSIGNED, "Assign the smallest, or keep theirs"], ...study.groups.map((name) => [name, name])]))),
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
    const { participant, age, pilot, group, ...rest } = typed();
    const answers = Object.entries(rest).filter(([, value]) => value).map(([name, value]) => [name.slice("answer ".length), value]);
    put(question);
    try {
      await post("start", {
        station, participant,
        age: age.trim() ? Number(age.replace(",", ".")) : null,
        pilot: Boolean(pilot),
        answers: Object.fromEntries(answers),
        ...(group !== ASSIGNED && { group }), ...confirmations,
      });
    } catch (error) {
      if (!Object.hasOwn(ANSWERS, error.kind)) throw error;
      return ask(error.message, ANSWERS[error.kind], confirmations);
    }
    element.reset();
    drafts.drop(key);
  }

  /** The question takes the focus, not an answer, so that a second Enter confirms nothing. */
  function ask(text, answers, confirmations) {
    const yes = Object.entries(answers).map(([label, more]) =>
      h("button", { type: "button", click: () => attempt(line, () => start({ ...confirmations, ...more })) }, label));
    const no = h("button", { type: "button", click: () => (put(question), element.participant.select()) }, "No, correct it");
    put(question, h("div", { class: "notice", role: "alert", tabindex: -1 }, h("p", {}, prose(text)), h("div", { class: "row" }, yes, no)));
    question.firstChild.focus();
    question.scrollIntoView({ block: "nearest" });
  }

  for (const [name, value] of Object.entries(drafts.get(key) ?? {})) {
    const control = element.elements.namedItem(name);
    if (control) control[control.type === "checkbox" ? "checked" : "value"] = value;
  }
  /** A question or a refusal is about the station and the record as they were. */
  function outdated() {
    put(question);
    say(line, "");
  }

  return { element, outdated };
}
