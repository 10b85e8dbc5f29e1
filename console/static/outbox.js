// Notes that the record does not have yet. They stay in the browser until it does, whatever becomes of the tab.
//
// A draft is { session, participant, was, notes }, where `was` is what the record held when it was begun. The tab
// that holds a draft's lock sends it. If that tab closes, another or a later one takes it over.

import { failures, get, jsonIn, post, randomHex, sleep } from "./api.js";

const QUIET_MS = 500;
const LOOK_MS = 100;
const TIMEOUT_MS = 15000;

const kept = jsonIn(localStorage);
const locks = navigator.locks ?? { request: (_, work) => work() }; // plain HTTP has none, but under a loopback name
const claimed = new Set();
let prefix, revision, changed = () => {};

const keys = () => Object.keys(localStorage).filter((key) => prefix && key.startsWith(prefix)).sort();
addEventListener("storage", () => changed());
addEventListener("beforeunload", (event) => keys().length && event.preventDefault());

export const outbox = {
  /** Drafts are kept apart by the record, since another study may be served at the same address. */
  open(store, onChange) {
    [prefix, changed] = [`note ${store} `, onChange];
  },
  /** With each state that arrives. What has failed is tried again if the record or the connection has changed. */
  follow(state) {
    revision = [state.life, state.revision, failures].join();
    keys().forEach(claim);
  },
  newKey: () => `${prefix}${randomHex()}`,
  all: () => keys().map((key) => ({ ...kept.get(key), key })),
  get: kept.get,
  write(key, changes) {
    claim(key);
    kept.set(key, { ...kept.get(key), ...changes, typed_ms: Date.now() });
    changed();
  },
  drop(key) {
    kept.drop(key);
    changed();
  },
};

function claim(key) {
  if (claimed.has(key)) return;
  claimed.add(key);
  locks.request(key, async () => {
    for (let draft, tried; (draft = kept.get(key)) && key.startsWith(prefix); await sleep(LOOK_MS)) {
      const attempt = [draft.typed_ms, revision].join();
      if (attempt === tried || Math.abs(Date.now() - draft.typed_ms) < QUIET_MS) continue;
      tried = attempt;
      changed(await send(key, draft));
    }
    claimed.delete(key);
  });
}

/** Returns what was saved, if anything. */
async function send(key, { session, participant, was, notes, sent }) {
  const amend = (changes) => void (kept.get(key) && kept.set(key, { ...kept.get(key), ...changes }));
  try {
    await post("notes", { session, notes, was }, AbortSignal.timeout(TIMEOUT_MS));
    if (kept.get(key)?.notes === notes) kept.drop(key);
    else amend({ was: notes, problem: null, theirs: null, sent: null });
    return { session, notes };
  } catch (error) {
    if (error.transient) return amend({ problem: error.message, waiting: true, sent: [...new Set(sent).add(notes)].slice(-20) });
    const person = await get("participant", { participant }).catch((refusal) => refusal);
    if (person.kind === "ErasedAlready") return kept.drop(key);
    const theirs = error.status === 412 ? person.sessions?.find(({ id }) => id === session)?.notes : null;
    if (sent?.includes(theirs)) amend({ was: theirs, typed_ms: Date.now() }); // it had arrived, and only its answer was lost
    else amend({ problem: error.message, waiting: false, theirs });
  }
}
