// Every station at a glance, and one of them in full.

import { drafts, post } from "./api.js";
import { action, capital, counted, draw, errorLine, facts, h, pill, put, say } from "./dom.js";
import { intakeForm } from "./intake.js";
import { notesEditor } from "./notes.js";
import { stagePanel } from "./stage.js";
import { chart, doneOf, ENDINGS, trialTable } from "./trials.js";

const LISTED_TRIALS = 4;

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
    tiles.hidden = names.length + others.length < 2;
    draw(tiles, [summaries, others, current], () => [
      summaries.map(([name, [label, tone], text]) =>
        h("button", { class: "tile", "aria-pressed": String(name === current), "data-key": name, click: () => choose(name) },
          h("b", {}, name), pill(label, tone), h("span", { class: "soft" }, text))),
      others.map((name) => action(`Add ${name}`, line, async () => {
        await post("connect", { station: name });
        choose(name);
      }, { class: "tile add" })),
    ]);
    for (const station of state.stations) {
      if (!cards.has(station.name)) {
        cards.set(station.name, stationCard(station.name, study));
        root.append(cards.get(station.name).element);
      }
      const card = cards.get(station.name);
      card.element.hidden = station.name !== current;
      if (station.name === current) card.update(station);
    }
  }
  return update;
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

function health({ info, linked, calibration }) {
  const rows = [["Link", linked ? "Up" : pill("Down", "bad")]];
  if (!info) return facts(rows);
  rows.push(
    ["Refresh", `${info.refresh_hz.toFixed(1)} Hz`],
    ["Vsync", info.vsync_locked ? "Locked" : pill("Not locked", "bad")],
    ["Screen", `${info.width_px} × ${info.height_px}${info.fullscreen ? "" : ", a window"}${info.simulated ? ", virtual" : ""}`],
    ["Distance", `${info.viewing_distance_cm} cm`],
  );
  if (calibration !== undefined) rows.push(["Calibration", describeCalibration(calibration)]);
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
  let paused = false;
  const pause = action("Pause", line, () => post(paused ? "resume" : "pause", { station: name }));
  const skip = order("Skip trial", "skip");
  const hint = h("p", { class: "soft small" },
    "A pause takes hold after the running trial. Skip and stop end it now, and its scene counts as seen.");
  const orders = h("div", { class: "orders" },
    h("div", { class: "row" }, pause, skip, order("Stop session", "stop", { class: "danger" })), hint);
  const intake = intakeForm(name, study);
  const stage = stagePanel();
  const heading = h("div");
  const times = h("div", { class: "times" });
  const notes = h("div", { class: "notes" });
  let editor = null;

  const element = h("article", { class: "card station", "aria-label": `Station ${name}` },
    h("header", {}, h("h2", {}, name), status, healthLine), trouble,
    h("div", { class: "columns" },
      h("div", { class: "stack" }, stage.element, notes),
      h("div", { class: "stack" }, !study.kiosk && intake, heading, orders, line, times)));

  function update(station) {
    const { session, info, problem, state } = station;
    draw(status, standing(station), ([label, tone]) => pill(label, tone));
    draw(healthLine, { info, linked: station.linked, calibration: session?.calibration }, health);
    const unlocked = state !== "offline" && info && !info.vsync_locked && study.mode === "real" && info.vsync_detail;
    draw(trouble, [problem, unlocked, state === "offline"], ([, , offline]) => [
      (problem || offline) && h("div", { class: "notice" },
        h("p", {}, problem || "Waiting for the display."),
        offline && problem && order("Try again", "connect")),
      unlocked && !problem && h("p", { class: "notice" }, `Only pilots can run here. ${unlocked}`),
    ]);
    intake.hidden = busy(station);
    intake.querySelector("button").disabled = state !== "idle";
    orders.hidden = !busy(station) || ending(station);
    paused = state === "paused";
    say(pause, paused ? "Resume" : "Pause");
    pause.className = paused ? "primary" : "";
    skip.disabled = !searching(station);
    stage.update(station);

    const admitting = busy(station) && (!session || (Boolean(session.ending) && !ending(station)));
    const shown = admitting ? null : session;
    const step = station.page?.buttons.length ? "Answering on the screen. Nothing is stored yet." : "Preparing the session.";
    draw(heading, [admitting && !study.kiosk && station.participant, admitting && step, shown && { ...shown, notes: "" }], ([who]) =>
      admitting ? [h("h3", {}, who || "A visitor"), h("p", { class: "soft" }, step)]
        : shown ? sessionHeading(shown) : study.kiosk && h("p", { class: "soft" }, "Waiting for a visitor."));
    draw(times, shown && [shown.id, shown.trials], () => shown && [
      chart(shown), shown.trials.length > 0 && trialTable(shown.trials.slice(-LISTED_TRIALS).reverse())]);

    // The next visitor may come while notes on the last one are being typed.
    const noted = session?.stored ? session : null;
    if (editor?.session !== noted?.id && !notes.contains(document.activeElement)) {
      editor = noted && notesEditor(noted, `Notes on ${noted.participant}'s session`);
      put(notes, editor?.element);
    }
    if (editor && editor.session === noted?.id) editor.stored(noted.notes);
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
        !session.stored && pill("Nothing is kept"), " ",
        session.ending && pill(ENDINGS[session.ending])),
      h("span", { class: "soft" }, progress)),
    h("progress", { max: session.planned_trials, value: doneOf(session), "aria-label": "Trials done" }),
  ];
}
