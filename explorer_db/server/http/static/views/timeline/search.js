// Highlights the events of a text, line, layer or tensor, and steps through them.

import { signalFactory, records, run } from "../../lib/api.js";
import { button, el, fill } from "../../lib/dom.js";
import { grouped } from "../../lib/format.js";
import { highlight, highlights } from "../../lib/highlight.js";
import { get, go } from "../../lib/state.js";

const STEPS = [["Previous match", "↑", true], ["Next match", "↓", false]];

export class Search {
  #timeline;
  #nextSignal;
  #status = el("span", { class: "muted", role: "status", "data-matches": true });
  #chip = el("span");
  #steps = STEPS.map(([label, sign, back]) =>
    button(sign, () => this.#step(back), { "aria-label": label, title: label, disabled: true }));

  constructor(timeline) {
    this.#timeline = timeline;
    this.#nextSignal = signalFactory(timeline.signal);
    this.input = el("input", {
      type: "search",
      "aria-label": "Find events",
      placeholder: timeline.isDevice ? "Find an opcode, tensor or line" : "Find an event",
      oninput: () => this.input.value || go({ find: undefined }),
      onkeydown: ({ key, shiftKey }) => {
        if (key !== "Enter") return;
        if (this.input.value === get().find) this.#step(shiftKey);
        else go(highlight("find", this.input.value));
      },
    });
    this.element = [this.input, this.#steps, this.#chip, this.#status];
  }

  /** Count the matches, and bring the first into view unless the view should stay. */
  async start(stays) {
    const { viewport, tracks, hostOnly, attempt } = this.#timeline;
    const signal = this.#nextSignal();
    const conditions = highlights();
    const [key, value] = Object.entries(conditions)[0] ?? [];
    this.input.value = conditions.find ?? "";
    const clear = button("×", () => go(highlight()), { "aria-label": "Clear the highlight" });
    const text = el("span", { title: value }, `${key} ${value?.split("/").slice(-2).join("/")}`);
    fill(this.#chip, key && key !== "find" && el("span", { class: "chip" }, text, clear));
    this.#status.textContent = key ? "Searching…" : "";
    for (const step of this.#steps) step.disabled = !key;
    if (!key) return;

    const [start_ts, end_ts] = viewport.whole.map((time) => viewport.absolute(time));
    const whole = { start_ts, end_ts, pixels: 1 };
    const shown = { start_ts: viewport.absolute(viewport.from), host_only: hostOnly, top: 1 };
    const replies = await attempt(Promise.all([
      run("timeline_matches", { ...conditions, ...whole }, { signal, limit: 100_000 }),
      run("timeline_events", { ...conditions, ...shown }, { signal }),
    ]));
    if (!replies) return;
    const counts = records(replies[0]).flatMap((lane) => lane.counts ?? []);
    const total = counts.reduce((sum, count) => sum + count, 0);
    this.#status.textContent = `${total ? grouped(total) : "No"} match${total === 1 ? "" : "es"}`;
    if (stays || !total) return;
    const [first] = records(replies[1]);
    if (!first) return this.#step(false);
    tracks.focus(tracks.of(first));
    viewport.panTo(...viewport.bounds(first));
  }

  #step(backwards) {
    const { details, hostOnly } = this.#timeline;
    const params = { ...highlights(), host_only: hostOnly };
    return details.advance(params, details.event, backwards, { wraps: true });
  }
}
