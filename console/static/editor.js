// Making a pair from a photograph, and correcting a pair's mask.

import { post } from "./api.js";
import { action, attempt, draw, errorLine, facts, field, form, h, options, prose, put, say, seconds } from "./dom.js";
import { easel, TOOLS } from "./easel.js";

const MAX_UPLOAD_MB = 30;
const HUES = [["", "Any"], [0, "Red"], [30, "Orange"], [55, "Yellow"], [120, "Green"], [180, "Cyan"], [225, "Blue"],
  [275, "Purple"], [320, "Pink"]];

const ask = (what, body) => post(`editor/${what}`, body);
const percent = (share) => `${(100 * share).toFixed(2)}%`;
const number = (control) => (control.value === "" ? null : Number(control.value));

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });
}

export function editorView(root) {
  const line = errorLine();
  const bench = h("div");
  const pairs = h("select", { change: () => pairs.value && open(() => ask("open-pair", { pair: pairs.value }), true) });
  const file = h("input", { type: "file", accept: "image/*", change: () => file.files[0] && open(async () => {
    const [chosen] = file.files;
    file.value = pairs.value = "";
    if (chosen.size > MAX_UPLOAD_MB * 1e6) throw new Error(`${chosen.name} is over the limit of ${MAX_UPLOAD_MB} MB. Scale it down.`);
    return ask("open", { name: chosen.name, content: await base64(chosen) });
  }, false) });
  put(root, h("div", { class: "stack" },
    h("div", { class: "card stack" },
      h("div", { class: "fields" },
        field(`Make a pair from a photograph or drawing (up to ${MAX_UPLOAD_MB} MB)`, file), field("Or correct the mask of a pair", pairs)),
      line),
    bench));

  const list = async (chosen = pairs.value) => {
    draw(pairs, await ask("pairs"), (names) => options([["", "Choose a pair"], ...names.map((name) => [name, name])]));
    pairs.value = chosen;
  };
  const open = (opening, ofPair) => attempt(line, async () => put(bench, workbench(await opening(), ofPair, list)));
  return { refresh: () => pairs.length || attempt(line, list) }; // once, since it starts the editor's process
}

function workbench(opened, ofPair, list) {
  const { draft } = opened;
  const line = errorLine();
  const status = h("p", { class: "soft", role: "status" });
  const [notes, result, outcome] = [h("div", { class: "stack" }), h("div", { class: "stack" }), h("div", { class: "stack" })];
  const tool = h("select", {}, options(Object.entries(TOOLS)));
  const brush = h("input", { type: "range", min: 1, max: 60, value: 8 });
  const kind = h("select", { change: () => { colour.hidden = removing(); select(); } },
    options([["colour", "Recolour it"], ["remove", "Remove it"]]));
  const hue = h("select", { change: revise }, options(HUES));
  const magnitude = h("input", { type: "number", min: 0.5, max: 60, step: "any", placeholder: "Automatic", input: revise });
  const colour = h("div", { class: "fields" }, field("New hue", hue), field("Magnitude", magnitude));
  const name = h("input", { value: opened.name, required: true, maxlength: 200 });
  const board = easel(opened, { tool: () => tool.value, radius: () => Number(brush.value), marked: (mark) => { marks.push(mark); select(); } });
  const removing = () => kind.value === "remove";
  let marks = [], made, seed = 0, revision = 0, queue = Promise.resolve();
  if (ofPair) tool.value = "paint";

  const listing = (texts) => texts.map((text) => h("p", { class: "notice" }, h("span", {}, prose(text))));
  const of = (tool) => marks.filter((mark) => mark.tool === tool);
  const selection = () => ({
    draft, remove: removing(), points: of("inside").map(({ at }) => at), outside: of("outside").map(({ at }) => at),
    box: of("box").at(-1)?.box ?? null, strokes: marks.filter((mark) => mark.path),
  });

  /** One request at a time. One that later marks or choices have overtaken is not sent, or its answer not used. */
  function work(doing, request, use) {
    const asked = revision;
    return (queue = queue.then(() => asked === revision && attempt(line, async () => {
      say(status, doing);
      const answer = await request().finally(() => say(status, ""));
      if (asked === revision) use(answer);
    })));
  }

  function unmake() {
    made = null;
    saving.hidden = !ofPair;
    board.setChanged(ofPair ? "changed" : null);
    put(result);
    put(outcome);
  }

  /** A change that is being made, or has been, no longer has the chosen hue and magnitude. */
  function revise() {
    seed++;
    unmake();
  }

  function select() {
    revision++;
    unmake();
    board.setMarks(marks);
    work("Selecting…", () => ask("select", selection()), (found) => {
      board.setOutline(found.outline);
      say(status, found.outline && `Selected ${percent(found.area_fraction)} of the picture.`);
      draw(notes, [...opened.notes, ...found.notes], listing);
    });
  }

  function make() {
    const change = removing() ? {} : { hue_deg: number(hue), magnitude: number(magnitude) };
    revise();
    const mine = seed;
    return work("Making the change…", () => ask("make", { ...selection(), ...change, seed: mine }), (answer) => {
      if (mine !== seed) return;
      made = answer;
      saving.hidden = false;
      board.setChanged(`changed-${made.version}`);
      put(result,
        facts([["Predicted time", seconds(made.predicted_s)], ["90% of trials", `${seconds(made.low_s)} to ${seconds(made.high_s)}`],
          ["Magnitude", made.magnitude.toFixed(1)], ["Size", percent(made.area_fraction)]]),
        h("p", { class: "soft small" }, `From ${made.model}.`, made.novelties.length > 0 && ` Less certain: ${made.novelties.join(", ")}.`), listing(made.warnings));
    });
  }

  const saving = form(line, async () => {
    await queue;
    const saved = await (ofPair ? ask("save-mask", { ...selection(), name: name.value })
      : ask("add", { draft, version: made.version, name: name.value }));
    saving.hidden = true;
    put(outcome, h("div", { class: "stack saved-pair", role: "status" }, saved.notes.map((text) => h("p", {}, prose(text)))));
    await list(ofPair ? saved.pair : "");
  }, { class: "row end" }, field("Name of the pair", name), h("button", { class: "primary" }, ofPair ? "Save the mask" : "Add to the study"));

  draw(notes, opened.notes, listing);
  if (ofPair) select();
  else {
    unmake();
    work("Studying the picture. A photograph takes a while, and the first one downloads the model (375 MB)…",
      () => ask("prepare", { draft }), (found) => {
        say(status, "Click an object.");
        draw(notes, [...opened.notes, ...found], listing);
      });
  }
  return h("div", { class: "card editor" }, board.element,
    h("div", { class: "stack" },
      h("h3", {}, ofPair ? "Where a click is a hit" : "The object"),
      h("div", { class: "fields" }, field("Tool", tool), field("Brush size", brush)),
      h("div", { class: "row" },
        action("Undo", line, () => { marks.pop(); select(); }, { class: "repeats" }), action("Start over", line, () => { marks = []; select(); })),
      !ofPair && [field("Change", kind), colour, action("Make the change", line, make, { title: "Press again for another try" })],
      status, line, result, notes, saving, outcome));
}
