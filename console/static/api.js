// The server's HTTP API. An error's `status` is missing if no answer came.

export async function request(path, body, signal) {
  const sending = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/api/${path}`, { ...sending, signal }).catch(() => {
    throw new Error("The controller does not answer.");
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({ error: `The controller says: ${response.statusText}.` }));
  throw Object.assign(new Error(refusal.error), { status: response.status });
}

export const get = async (path, query = {}, signal) =>
  (await request(`${path}?${new URLSearchParams(query)}`, null, signal)).json();
export const post = async (path, body = {}) => (await request(path, body)).json();

// What has been typed and not yet stored outlives a reload, though not the tab.
export const drafts = {
  get: (key) => JSON.parse(sessionStorage.getItem(key)),
  set: (key, value) => sessionStorage.setItem(key, JSON.stringify(value)),
  drop: (key) => sessionStorage.removeItem(key),
};
