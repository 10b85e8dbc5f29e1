// Logging in, the views, and the loop that keeps them current.

import { alertsPanel } from "./alerts.js";
import { failures, get, post, sleep } from "./api.js";
import { attempt, capital, clearTransientErrors, draw, say } from "./dom.js";
import { editorView } from "./editor.js";
import "./focus.js";
import { settleEditors, unsavedNotice } from "./notes.js";
import { outbox } from "./outbox.js";
import { pairsView } from "./pairs.js";
import { participantsView } from "./participants.js";
import { resultsView } from "./results.js";
import { stationsView } from "./stations.js";

const WAIT_S = 0.5; // the longest that a change without an event, such as a lost link, goes unseen
const GAZE_WAIT_S = 0.05;
const waitOf = (state) => (state.stations.some((station) => station.gaze) ? GAZE_WAIT_S : WAIT_S);
const TIMEOUT_MS = 4000;
const RETRY_MS = 1000;
const REST_MS = 50;
const [QUICK_MS, STALE_MS] = [250, 5000];
const ERROR_MS = 5000; // how long the error of a request that alone got no answer stays

const find = (selector) => document.querySelector(selector);
const makers = { stations: stationsView, participants: participantsView, pairs: pairsView, editor: editorView, results: resultsView };
const showAlerts = alertsPanel(find("#alerts"));
let views, study, state;

/**
 * A view may `follow` each state, and `refresh` what it has read from the record. One that is out of sight waits
 * until it is opened, except after a withdrawal.
 */
function show() {
  if (!state) return;
  const current = Object.hasOwn(makers, location.hash.slice(1)) ? location.hash.slice(1) : "stations";
  for (const name of Object.keys(makers)) {
    find(`#view-${name}`).hidden = name !== current;
    find(`nav a[href="#${name}"]`).ariaCurrent = name === current ? "page" : null;
  }
  const version = [state.revision, failures].join();
  for (const [name, view] of Object.entries(views)) {
    const withdrew = (view.withdrawals ?? state.withdrawals) !== state.withdrawals;
    if (name !== current && !withdrew) continue;
    view.follow?.(state);
    view.withdrawals = state.withdrawals;
    if (view.version !== version && (withdrew || !view.version || rested(view))) refresh(view, version);
  }
  showAlerts(state.alerts);
  outbox.follow(state);
  showUnsaved();
  document.title = `${state.alerts.length ? `(${state.alerts.length}) ` : ""}${study.name}: flickerlab`;
}

/** Every trial changes the record. A view that is slow to read must not keep the controller busy with that. */
const rested = ({ asked_ms, took_ms = 0 }) => performance.now() - asked_ms >= Math.min(4 * (took_ms - QUICK_MS), STALE_MS);

async function refresh(view, version) {
  const asked_ms = performance.now();
  Object.assign(view, { version, asked_ms });
  await view.refresh?.();
  view.took_ms = performance.now() - asked_ms;
}

function showUnsaved(saved) {
  const failed = outbox.all().filter((draft) => draft.problem).map(({ typed_ms, sent, ...draft }) => draft);
  draw(find("#unsaved"), failed, () => failed.map(unsavedNotice));
  settleEditors(saved);
}

function admit(admitted) {
  for (const selector of ["main", "footer", "nav", "#log-out"]) find(selector).hidden = !admitted;
  find("#login").hidden = admitted;
}

/** The views stay in the page behind the form, so nothing typed is lost to a login. */
function logIn() {
  const form = find("#login");
  admit(false);
  form.token.focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      attempt(form.querySelector(".error"), async () => {
        await post("login", { token: form.token.value });
        form.reset();
        resolve();
      }, event.submitter);
    };
  });
}

async function useLink() {
  if (!location.hash.startsWith("#login=")) return;
  const token = location.hash.slice("#login=".length);
  history.replaceState(null, "", "/");
  await attempt(find("#login .error"), () => post("login", { token }));
}

/** After a restart the study's settings may differ. The views' drafts carry over. */
async function build() {
  study = await get("study");
  say(find("#study-name"), study.name);
  const marks = [study.mode !== "real" && capital(study.mode), study.kiosk && "Walk-up"].filter(Boolean);
  say(find("#study-mode"), marks.join(", "));
  find("#study-mode").hidden = !marks.length;
  outbox.open(study.store, showUnsaved);
  views = Object.fromEntries(Object.entries(makers).map(([name, make]) => [name, make(find(`#view-${name}`), study)]));
}

async function keepCurrent() {
  await useLink();
  for (let cut = false; ; ) {
    try {
      const fresh = await get("state", state ? { after: state.latest, wait_s: waitOf(state) } : {}, AbortSignal.timeout(TIMEOUT_MS));
      if (fresh.life !== state?.life) await build();
      state = fresh;
    } catch (error) {
      cut = true;
      find("#unreachable").hidden = error.status === 401;
      await (error.status === 401 ? logIn() : sleep(RETRY_MS));
      continue;
    }
    find("#unreachable").hidden = true;
    clearTransientErrors(cut ? 0 : ERROR_MS);
    cut = false;
    admit(true);
    try {
      show();
    } catch (error) {
      reportError(error); // one bad drawing must not freeze the page on an old state
    }
    await sleep(REST_MS);
  }
}

addEventListener("hashchange", () => {
  if (location.hash.startsWith("#login=")) return location.reload();
  for (const view of Object.values(views ?? {})) view.version = null; // files change without the record
  find("main").scrollTop = 0;
  show();
});
find("#log-out").addEventListener("click", async () => {
  await post("logout");
  sessionStorage.clear();
  location.reload();
});
keepCurrent();
