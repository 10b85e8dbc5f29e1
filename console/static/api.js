// The server's HTTP API. An error is `transient` if the request may work as it is once the controller is back.

export const randomHex = () => Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

/** A browser sends a host's cookies to all its ports, but only under the cookie's path. No other port knows this one. */
export function address(path, query) {
  if (!localStorage.getItem("path")) localStorage.setItem("path", `/b/${randomHex()}/`);
  return `${localStorage.getItem("path")}${path}${query ? `?${new URLSearchParams(query)}` : ""}`;
}

/** Views that were loading when this grew must load again. */
export let failures = 0;

function failure(message, details) {
  if (details.transient) failures++;
  return Object.assign(new Error(message), details);
}

function unanswered() {
  throw failure("The controller does not answer.", { transient: true });
}

export async function request(path, body, signal) {
  const sending = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address(`api/${path}`), { ...sending, signal }).catch(unanswered);
  if (response.ok) return response;
  const { status } = response;
  const { error, kind } = await response.json().catch(() => ({ error: `The controller says: ${response.statusText}.` }));
  throw failure(error, { status, kind, transient: path !== "login" && (status === 401 || status > 500) });
}

export const get = async (path, query = {}, signal) =>
  (await request(`${path}?${new URLSearchParams(query)}`, null, signal)).json().catch(unanswered);
export const post = async (path, body = {}, signal) => (await request(path, body, signal)).json().catch(unanswered);
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export const jsonIn = (storage) => ({
  get: (key) => JSON.parse(storage.getItem(key)),
  set: (key, value) => storage.setItem(key, JSON.stringify(value)),
  drop: (key) => storage.removeItem(key),
});

// This tab's choices and half-filled forms, which outlive a reload.
export const drafts = jsonIn(sessionStorage);
