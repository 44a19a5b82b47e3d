// The form that narrows the report to a range, or to one execution.

import { el } from "../../lib/dom.js";
import { get, go, onChange } from "../../lib/state.js";

const CLOCK = "Whole nanoseconds, on each trace's own clock";
const FIELDS = [
  ["start", "From", "start, in ns", CLOCK],
  ["end", "to", "end, in ns", CLOCK],
  ["execution", "Execution", "all", "One execution of each device trace, counted from 0"],
];

export function windowForm(signal) {
  const labels = FIELDS.map(([name, text, placeholder, title]) => {
    const input = el("input", { name, placeholder, title, pattern: "-?\\d+", autocomplete: "off" });
    return el("label", {}, el("span", { class: "muted" }, text), input);
  });
  const attributes = { class: "toolbar window", "aria-label": "Window", onsubmit };
  const form = el("form", attributes, labels, el("button", {}, "Apply"));

  function onsubmit(event) {
    event.preventDefault();
    go(Object.fromEntries(new FormData(form)));
  }

  function show() {
    for (const [name] of FIELDS) {
      const input = form.elements[name];
      input.value = get()[name] ?? "";
      input.style.width = `${Math.max(input.value.length, input.placeholder.length) + 3}ch`;
    }
  }

  onChange(show, signal);
  show();
  return form;
}
