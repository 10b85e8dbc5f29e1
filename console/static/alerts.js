// The alerts. They have a strip of their own under the view, so they cover nothing and move nothing.

import { post } from "./api.js";
import { action, draw, errorLine, h, pill, prose, put, when } from "./dom.js";

export function alertsPanel(root) {
  const [line, latest, earlier, summary] = [errorLine(), h("div"), h("div", { class: "stack" }), h("summary")];
  let all = [];
  const dismiss = (some) => Promise.all(some.map(({ number }) => post("dismiss", { number })));
  const more = h("details", { hidden: true }, summary, earlier, action("Dismiss all", line, () => dismiss(all)));
  put(root, latest, more, line);

  const time = (at) => (new Date(at).toDateString() === new Date().toDateString() ? new Date(at).toLocaleTimeString() : when(at));
  const rows = (name) => (alerts) => alerts.map((alert, at) => h("div", { class: "alert" },
    h("p", {}, h("time", {}, time(alert.at)), " ", h("b", {}, [alert.participant, alert.station].filter(Boolean).join(" at ")), " ",
      prose(alert.text), " ", alert.count > 1 && pill(`${alert.count} times`, "warn")),
    action("Dismiss", line, () => dismiss([alert]), { class: "quiet", "data-key": `${name} ${at}` })));

  return (alerts) => {
    all = alerts;
    const shown = matchMedia("(max-width: 560px)").matches ? 1 : 3;
    draw(latest, alerts.slice(0, shown), rows("latest"));
    draw(earlier, alerts.slice(shown), rows("earlier"));
    more.hidden = alerts.length <= shown;
    draw(summary, Math.max(alerts.length - shown, 0), (count) => `${count} earlier`);
  };
}
