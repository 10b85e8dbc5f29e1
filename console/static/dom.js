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

/** Redraws only when `data` has changed, which leaves the focus, a selection and a click under way alone. */
export function draw(element, data, children) {
  const key = JSON.stringify(data);
  if (drawnFrom.get(element) === key) return;
  drawnFrom.set(element, key);
  const focused = element.contains(document.activeElement) && document.activeElement.dataset.key;
  put(element, children(data));
  if (focused) element.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus();
}

export const say = (element, text) => draw(element, text, () => text);
export const pill = (text, tone = "") => h("span", { class: `pill ${tone}` }, text);
export const errorLine = () => h("p", { class: "error", role: "alert" });
export const field = (label, control) => h("label", {}, label, control);
export const options = (pairs) => pairs.map(([value, label]) => h("option", { value }, label));
export const facts = (pairs) =>
  h("dl", { class: "facts" }, pairs.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));

/** A heading that starts with # is over numbers. */
export function table(headings, rows) {
  const kind = (at) => ({ class: headings[at].startsWith("#") && "number" });
  return h("table", {},
    h("thead", {}, h("tr", {}, headings.map((text, at) => h("th", { scope: "col", ...kind(at) }, text.replace("#", ""))))),
    h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell, at) => h("td", kind(at), cell))))));
}

/** Runs `act`, and shows its refusal in `line`. A button is dead meanwhile, so a double click counts once. */
export async function attempt(line, act, button = null) {
  if (button?.ariaBusy) return;
  if (button) button.ariaBusy = "true";
  try {
    await act();
    say(line, "");
  } catch (error) {
    say(line, error.message);
  } finally {
    if (button) button.ariaBusy = null;
  }
}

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
