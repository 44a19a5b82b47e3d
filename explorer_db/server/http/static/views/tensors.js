// The tensors of a trace, and what DMA moved of each.

import { records, run } from "../lib/api.js";
import { el, notice } from "../lib/dom.js";
import { quantity } from "../lib/format.js";
import { grid } from "../lib/grid.js";
import { get } from "../lib/state.js";
import { frame, lead } from "./places/frame.js";

const MOST = 3000;
const RELOADED = 1.05;
const LABELS = {
  tensor: "Tensor", type: "Type", shape: "Shape", size_bytes: "Size", moved_bytes: "Moved",
  loaded_bytes: "Loaded", stored_bytes: "Stored", loads: "Loads", reload_factor: "Times loaded",
  excess_bytes: "Excess", source_line: "Source line",
};
const ADVICE = "Give a device profile with its NEFF. For an export, capture with "
  + "NEURON_RT_ENABLE_DGE_NOTIFICATIONS=1.";

export function mount(element, signal) {
  return frame(element, signal, {
    title: "Tensors",
    about: "What DMA moved between HBM and SBUF. A tensor's name leads to its transfers.",
    advice: ADVICE,
    async render(window, signal) {
      const table = await run("tensors", { ...window, top: MOST }, { signal, limit: MOST });
      const tensors = records(table);
      if (!tensors.some((each) => each.tensor)) return null;
      const moved = tensors.reduce((sum, each) => sum + Number(each.moved_bytes), 0);
      const nameless = Number(tensors.find((each) => !each.tensor)?.moved_bytes ?? 0) / moved;
      const doubt = `${quantity(nameless, "fraction")} of the bytes were moved under no name, `
        + `so the other figures are lower bounds. ${ADVICE}`;
      return [
        nameless > 0.05 && notice(doubt, "warning"),
        tensors.length === MOST && notice(`Only the ${MOST} that moved most are shown.`),
        el("div", { class: "card tensors" }, grid(table, {
          label: "Tensors",
          columns: Object.keys(LABELS),
          labels: LABELS,
          isCurrent: (record) => record.tensor === get().tensor,
          cell,
        })),
      ];
    },
  });
}

function cell(record, { name }) {
  const value = record[name];
  const span = (style, text) => el("span", { class: style }, text);
  if (name === "tensor") {
    return value ? lead("timeline", "tensor", value, value) : span("muted", "No name");
  }
  if (value === null) return !record.tensor || name === "source_line" ? "" : undefined;
  if (name === "source_line") return lead("source", "line", value, value.split("/").at(-1));
  if (name === "type") return span(value === "SPILL" ? "badge warning" : "badge", value);
  if (name !== "reload_factor") return undefined;
  return span(value > RELOADED && "badge warning", `${quantity(value, "ratio")}×`);
}
