// Elements are built from nodes and strings, never from markup, so users' text stays text.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, children);
}

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const drawnFrom = new WeakMap();

/** Redraws only when `data` has changed, which leaves a selection and a click under way alone. */
export function draw(element, data, children) {
  const key = JSON.stringify(data ?? null);
  if (drawnFrom.get(element) === key) return;
  drawnFrom.set(element, key);
  put(element, children(data));
}

/** The controller's sentences also serve the command line. Here they go without their advice on its options. */
export function prose(text) {
  const option = /[\s`(]--[a-z]/;
  const clauses = text.replace(/ \([^()]*--[a-z][^()]*\)/g, (aside) => (option.test(aside) ? "" : aside)).split(/(?<=[.;])(?=\s)/);
  const left = clauses.map((clause, at) => (!at || !option.test(clause) ? clause : clause.endsWith(".") ? "\0" : ""));
  return left.join("").replaceAll(";\0", ".").replaceAll("\0", "").split(/`([^`]+)`/).map((part, at) => (at % 2 ? h("code", {}, part) : part));
}

export const say = (element, text) => draw(element, text, () => text);
export const newTab = (label, href, attributes) => h("a", { href, target: "_blank", rel: "noopener", ...attributes }, label);
export const pill = (text, tone = "") => h("span", { class: `pill ${tone}` }, text);
export const errorLine = () => h("p", { class: "error", role: "alert" });
export const field = (label, control) => h("label", {}, label, control);
export const options = (pairs) => pairs.map(([value, label]) => h("option", { value }, label));
export const facts = (pairs) =>
  h("dl", { class: "facts" }, pairs.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));

/** A heading that starts with # is over numbers. On a narrow screen each cell carries its own heading. */
export function table(headings, rows, caption) {
  const names = headings.map((text) => text.replace(/^#/, ""));
  const kind = (at) => ({ class: headings[at].startsWith("#") && "number" });
  return h("table", {}, caption && h("caption", {}, caption),
    h("thead", {}, h("tr", {}, names.map((name, at) => h("th", { scope: "col", ...kind(at) }, name)))),
    h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell, at) => h("td", { "data-label": names[at], ...kind(at) }, cell))))));
}

const transient = new Map(); // lines that say that no answer came, and since when

/** The controller answers again. */
export function clearTransientErrors(shown_ms) {
  for (const [line, since_ms] of transient) {
    if (performance.now() - since_ms < shown_ms) continue;
    say(line, "");
    transient.delete(line);
  }
}

/** Runs `act`, and shows its refusal in `line`. Its button is dead meanwhile. */
export async function attempt(line, act, button = null) {
  if (button?.ariaBusy) return;
  if (button) button.ariaBusy = "true";
  try {
    await act();
    say(line, "");
  } catch (error) {
    draw(line, error.message, prose);
    if (error.transient) transient.set(line, performance.now());
    else transient.delete(line);
  } finally {
    if (button) button.ariaBusy = null;
  }
}

/** A function that asks and shows the answer, unless a later call's answer has been shown already. */
export function loader(line, ask, show) {
  let asked = 0, shown = 0;
  return () => attempt(line, async () => {
    const number = ++asked;
    const answer = await ask();
    if (number < shown) return;
    shown = number;
    show(answer);
  });
}

// The second half of a double click must not press whatever the first has put under the pointer. A button that is
// `aria-disabled` does nothing either, but keeps the focus.
addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button || (button.ariaDisabled !== "true" && (event.detail < 2 || button.matches(".repeats")))) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

export const action = (label, line, act, attributes = {}) =>
  h("button", { type: "button", click: (event) => attempt(line, act, event.currentTarget), ...attributes }, label);

export function form(line, act, attributes, ...children) {
  const submit = (event) => {
    event.preventDefault();
    attempt(line, () => act(event.submitter), event.submitter);
  };
  return h("form", { submit, autocomplete: "off", ...attributes }, children);
}

export const seconds = (value) => (value == null ? "" : `${value.toFixed(1)} s`);
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const when = (time) => (time ? new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }) : "");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1).replaceAll("_", " ");
