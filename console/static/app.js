// Logging in, the views, and the loop that keeps them current.

import { get, post } from "./api.js";
import { action, attempt, capital, draw, errorLine, h, pill, say } from "./dom.js";
import { editorView } from "./editor.js";
import { pairsView } from "./pairs.js";
import { participantsView } from "./participants.js";
import { resultsView } from "./results.js";
import { stationsView } from "./stations.js";

const WAIT_S = 0.5; // the longest that a change without an event, such as a lost link, goes unseen
const PATIENCE_MS = 4000;
const RETRY_MS = 1000;
const REST_MS = 50;
const SHOWN_ALERTS = 3;

const find = (selector) => document.querySelector(selector);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const makers = { stations: stationsView, participants: participantsView, pairs: pairsView, editor: editorView, results: resultsView };
let views, study, state, shown;

function show() {
  if (!state) return;
  const current = Object.hasOwn(makers, location.hash.slice(1)) ? location.hash.slice(1) : "stations";
  for (const name of Object.keys(makers)) {
    find(`#view-${name}`).hidden = name !== current;
    find(`nav a[href="#${name}"]`).ariaCurrent = name === current ? "page" : null;
  }
  const showing = [current, state.life, state.revision].join();
  if (current === "stations" || showing !== shown) views[current](state); // the other views read the store
  shown = showing;
  draw(find("#alerts"), state.alerts, alerts);
  document.title = `${state.alerts.length ? `(${state.alerts.length}) ` : ""}${study.name}: flickerlab`;
}

function alerts(all) {
  const line = errorLine();
  const dismiss = (some) => () => Promise.all(some.map(({ number }) => post("dismiss", { number })));
  const row = (alert) => h("div", { class: "alert" },
    h("time", {}, new Date(alert.at).toLocaleTimeString()),
    h("p", {}, h("b", {}, alert.station), " ", alert.text, " ", alert.count > 1 && pill(`${alert.count} times`, "warn")),
    action("Dismiss", line, dismiss([alert]), { class: "quiet", "data-key": alert.number }));
  const earlier = all.slice(SHOWN_ALERTS);
  return [
    all.slice(0, SHOWN_ALERTS).map(row),
    earlier.length > 0 && h("details", {}, h("summary", {}, `${earlier.length} earlier`), earlier.map(row),
      action("Dismiss all", line, dismiss(all))),
    line,
  ];
}

function admit(admitted) {
  for (const selector of ["main", "nav", "#log-out"]) find(selector).hidden = !admitted;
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
  views = Object.fromEntries(Object.entries(makers).map(([name, make]) => [name, make(find(`#view-${name}`), study)]));
}

async function keepCurrent() {
  await useLink();
  for (;;) {
    try {
      const fresh = await get("state", state ? { after: state.latest, wait_s: WAIT_S } : {}, AbortSignal.timeout(PATIENCE_MS));
      if (fresh.life !== state?.life) await build();
      state = fresh;
    } catch (error) {
      find("#unreachable").hidden = error.status === 401;
      await (error.status === 401 ? logIn() : sleep(RETRY_MS));
      continue;
    }
    find("#unreachable").hidden = true;
    admit(true);
    try {
      show();
    } catch (error) {
      reportError(error); // one bad drawing must not freeze the page on an old state
    }
    await sleep(REST_MS);
  }
}

addEventListener("hashchange", () => (location.hash.startsWith("#login=") ? location.reload() : show()));
find("#log-out").addEventListener("click", async () => {
  await post("logout");
  sessionStorage.clear();
  location.reload();
});
keepCurrent();
