// Whether this tab shows what a participant must not see. A new tab never does.

import { drafts } from "./api.js";
import { h } from "./dom.js";

export const answersHidden = () => !drafts.get("show answers");

export function answersSwitch(changed) {
  const box = h("input", { type: "checkbox", change: () => {
    drafts.set("show answers", !box.checked);
    changed();
  } });
  return { element: h("label", { class: "check small" }, box, "Hide answers"), update: () => (box.checked = answersHidden()) };
}
