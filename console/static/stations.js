// Every station at a glance, and one of them in full.

import { drafts, post } from "./api.js";
import { action, capital, counted, draw, errorLine, facts, h, pill, prose, put, say, when } from "./dom.js";
import { intakeForm } from "./intake.js";
import { notesEditor } from "./notes.js";
import { stagePanel } from "./stage.js";
import { chart, doneOf, ENDINGS, trialTable } from "./trials.js";

export function stationsView(root, study) {
  const tiles = h("div", { class: "tiles" });
  const cards = new Map();
  const line = errorLine();
  let chosen = drafts.get("station");
  let latest;
  put(root, tiles, line);

  function choose(name) {
    drafts.set("station", (chosen = name));
    update(latest);
  }

  function update(state) {
    latest = state;
    const names = state.stations.map((station) => station.name);
    const current = names.includes(chosen) ? chosen : names[0];
    const others = study.paired_stations.filter((name) => !names.includes(name));
    const summaries = state.stations.map((station) => [station.name, standing(station), summary(station)]);
    tiles.hidden = names.length < 2 && !others.length;
    draw(tiles, [summaries, others, current], () => [
      summaries.map(([name, [label, tone], text]) =>
        h("button", { class: "tile", "aria-pressed": String(name === current), "data-key": `station ${name}`, click: () => choose(name) },
          h("b", {}, name), pill(label, tone), h("span", { class: "soft" }, text))),
      others.map((name) => action(`Add ${name}`, line, async () => {
        await post("connect", { station: name });
        choose(name);
      }, { class: "tile add", "data-key": `station ${name}` })),
    ]);
    for (const [name, card] of cards) {
      if (names.includes(name)) continue;
      card.element.remove();
      cards.delete(name);
    }
    for (const station of state.stations) {
      if (!cards.has(station.name)) {
        cards.set(station.name, stationCard(station.name, study));
        root.append(cards.get(station.name).element);
      }
      const card = cards.get(station.name);
      card.element.hidden = station.name !== current;
      card.update(station, state.withdrawals);
    }
  }
  return { follow: update };
}

const busy = (station) => !["idle", "offline"].includes(station.state);
const searching = (station) => Boolean(station.picture && !station.picture.solved);
const ending = (station) => station.state === "running" && Boolean(station.session?.ending);

function standing(station) {
  if (station.state === "offline") return ["Offline", "bad"];
  if (!station.linked) return ["Link lost", "bad"];
  if (station.state === "idle") return ["Ready", ""];
  if (station.state === "paused") return [searching(station) ? "Pausing after this trial" : "Paused", "warn"];
  return [ending(station) ? "Ending" : capital(station.state), "good"];
}

function summary(station) {
  const { session } = station;
  if (!busy(station)) return station.state === "idle" ? "No session" : "Out of reach";
  if (!session) return station.participant;
  return session.ending ? "" : `${session.participant}: ${doneOf(session)} of ${session.planned_trials}`;
}

function health({ info, linked, calibration, eyes }) {
  const rows = [["Link", linked ? "Up" : pill("Down", "bad")]];
  if (!info) return facts(rows);
  rows.push(
    ["Refresh", `${info.refresh_hz.toFixed(1)} Hz`],
    ["Vsync", info.vsync_locked ? "Locked" : pill("Not locked", "bad")],
    ["Screen", `${info.width_px} × ${info.height_px}${info.fullscreen ? "" : ", a window"}${info.simulated ? ", virtual" : ""}`],
    ["Distance", `${info.viewing_distance_cm} cm`],
  );
  if (calibration !== undefined) rows.push(["Calibration", describeCalibration(calibration)]);
  if (eyes) rows.push(["Eyes", [eyes.seen ? "Seen" : pill("Not seen", "warn"), eyes.accuracy_deg != null && `, ${eyes.accuracy_deg.toFixed(1)}° off`]]);
  if (info.site) rows.push(["Site", info.site]);
  return facts(rows);
}

function describeCalibration(calibration) {
  if (!calibration) return "None";
  const { gamma, luminance_cd_m2, cct_k, corrected, simulated, within_tolerance, verification_passed } = calibration;
  const figures = [`γ ${gamma.toFixed(2)}`, `${Math.round(luminance_cd_m2)} cd/m²`, cct_k && `${Math.round(cct_k)} K`,
    corrected && "corrected", simulated && "simulated"];
  return [figures.filter(Boolean).join(", "), " ",
    verification_passed === false ? pill("Failed its check", "bad") : !within_tolerance && !corrected && pill("Off target", "warn")];
}

function stationCard(name, study) {
  const status = h("span", { role: "status" });
  const healthLine = h("div", { class: "health" });
  const trouble = h("div");
  const line = errorLine();
  const order = (label, path, attributes) => action(label, line, () => post(path, { station: name }), attributes);
  // Two buttons, so that an order given twice, or from two tabs, is never its opposite.
  const [pause, resume] = [order("Pause", "pause"), order("Resume", "resume")];
  const skip = order("Skip trial", "skip");
  const remove = order("Remove", "disconnect", { class: "quiet", title: "Free this station for another study", "data-key": `station ${name}` });
  const hint = h("p", { class: "soft small" },
    "Pause waits for the trial's end. Skip and stop end it now, and its scene counts as seen.");
  const orders = h("div", { class: "orders" },
    h("div", { class: "row" }, pause, resume, skip, order("Stop session", "stop", { class: "danger" })), hint);
  const intake = intakeForm(name, study);
  const stage = stagePanel();
  const heading = h("div");
  const times = h("div", { class: "times" });
  const notes = notesPanel();
  let lastState, lastRecord;

  const element = h("article", { class: "card station", "aria-label": `Station ${name}` },
    h("header", {}, h("h2", {}, name), status, remove, healthLine), trouble,
    h("div", { class: "columns" },
      h("div", { class: "stack" }, stage.element, notes.element),
      h("div", { class: "stack" }, !study.kiosk && intake.element, heading, orders, line, times)));

  function update(station, withdrawals) {
    const { session, info, problem, state } = station;
    if (lastState !== (lastState = state)) say(line, "");
    if (lastRecord !== (lastRecord = [session?.id, state === "offline", withdrawals].join())) intake.outdated();
    draw(status, standing(station), ([label, tone]) => pill(label, tone));
    const eyes = station.gaze && { seen: station.gaze.trail.length > 0, accuracy_deg: station.gaze.accuracy_deg };
    draw(healthLine, { info, linked: station.linked, calibration: session?.calibration, eyes }, health);
    const unlocked = state !== "offline" && info && !info.vsync_locked && study.mode === "real" && info.vsync_detail;
    draw(trouble, [problem, unlocked, state === "offline"], ([, , offline]) => [
      (problem || offline) && h("div", { class: "notice" },
        h("p", {}, prose(problem || "Waiting for the display.")),
        offline && problem && order("Try again", "connect")),
      unlocked && !problem && h("p", { class: "notice" }, h("span", {}, prose(`Only pilots can run here. ${unlocked}`))),
    ]);
    remove.hidden = !station.added || busy(station);
    intake.element.hidden = busy(station);
    intake.element.querySelector("button").disabled = state !== "idle";
    orders.hidden = !busy(station) || ending(station);
    const paused = state === "paused";
    [pause.ariaDisabled, resume.ariaDisabled, skip.ariaDisabled] = [paused, !paused, !searching(station)].map(String);
    resume.className = paused ? "primary" : "";
    stage.update(station);

    const admitting = busy(station) && (!session || (Boolean(session.ending) && !ending(station)));
    const shown = admitting ? null : session;
    const step = station.page?.buttons.length ? "Answering on the screen. Nothing is stored yet." : "Preparing the session.";
    draw(heading, [admitting && !study.kiosk && station.participant, admitting && step, shown && { ...shown, notes: "" }], ([who]) =>
      admitting ? [h("h3", {}, who || "A visitor"), h("p", { class: "soft" }, step)]
        : shown ? sessionHeading(shown) : study.kiosk && h("p", { class: "soft" }, "Waiting for a visitor."));
    draw(times, shown && [shown.id, shown.trials], () => shown && [
      chart(shown), shown.trials.length > 0 && trialTable(shown.trials)]);

    // The next visitor may come while notes on the last one are being typed.
    notes.update(session, withdrawals);
  }
  return { element, update };
}

/**
 * The notes of the station's session. When the next begins, the cursor follows the participant: into the new notes
 * if it is the same one, and else it stays in the earlier notes, which go once it has left them.
 */
function notesPanel() {
  const element = h("div", { class: "notes" });
  let editors = [], heeded;

  function update(session, withdrawals) {
    const typing = editors.find(({ area }) => area === document.activeElement);
    const withdrew = heeded !== (heeded = withdrawals);
    let current = editors.find((editor) => editor.session === session?.id);
    if (!current && session?.stored) {
      current = notesEditor(session, `Notes on ${session.participant}'s session of ${when(session.started_at)}`);
      element.prepend(current.element);
      if (typing?.participant === session.participant) current.area.focus();
    }
    const wanted = [current, !withdrew && typing !== current && typing?.area === document.activeElement && typing].filter(Boolean);
    for (const editor of editors) if (!wanted.includes(editor)) editor.element.remove();
    editors = wanted;
    current?.stored(session.notes);
  }
  return { element, update };
}

function sessionHeading(session) {
  const hits = session.trials.filter((trial) => !trial.practice && trial.outcome === "hit").length;
  const progress = `${doneOf(session)} of ${counted(session.planned_trials, "trial")}, ${hits} found`;
  return [
    h("div", { class: "row spread" },
      h("h3", {}, session.ending && "Last session: ", session.participant, " ",
        session.mode !== "real" && pill(capital(session.mode), "warn"), " ",
        session.group && pill(`Group ${session.group}`), " ",
        !session.stored && pill("Nothing is kept"), " ",
        session.ending && pill(ENDINGS[session.ending], session.ending === "interrupted" ? "bad" : "")),
      h("span", { class: "soft" }, progress)),
    h("progress", { max: session.planned_trials, value: doneOf(session), "aria-label": "Trials done" }),
  ];
}
