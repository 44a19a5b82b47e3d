// Named instants. The URL keeps them as `time:name`, with commas between and names escaped.

import { button, el } from "../../lib/dom.js";
import { get, go } from "../../lib/state.js";

export function readMarks() {
  return [...(get().marks ?? "").matchAll(/(?:^|,)(-?\d{1,19}):([^,]*)/g)].map(([, ts, name]) => ({
    ts,
    name: name.replaceAll("%2C", ",").replaceAll("%25", "%"),
  }));
}

export function writeMarks(marks) {
  const encode = (name) => name.replaceAll("%", "%25").replaceAll(",", "%2C");
  go({ marks: marks.map(({ ts, name }) => `${ts}:${encode(name)}`).join(",") });
}

/** Ask for a name, and mark a time: by default the open event's start, else the middle. */
export function addMark({ viewport, details, canvas }, time) {
  const ts = viewport.absolute(time ?? details.event?.start ?? viewport.time(viewport.width / 2));
  const value = `Mark ${readMarks().length + 1}`;
  const limits = { maxlength: 60, required: true };
  const name = el("input", { "aria-label": "Name of the mark", value, ...limits });
  const onsubmit = (event) => {
    event.preventDefault();
    writeMarks([...readMarks(), { ts, name: name.value }]);
    dialog.close();
  };
  const actions = el("div", { class: "toolbar" },
    el("span", { class: "spacer" }),
    button("Cancel", () => dialog.close()),
    el("button", { class: "primary" }, "Add"));
  const dialog = el("dialog", { "aria-label": "Add a mark", onclose: () => dialog.remove() },
    el("form", { onsubmit }, el("h2", {}, "Add a mark"), name, actions));
  canvas.after(dialog);
  dialog.showModal();
  name.select();
}
