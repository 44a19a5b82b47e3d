// The tensors of a trace, and what DMA moved of each.

import { records, run } from "../lib/api.js";
import { el, notice } from "../lib/dom.js";
import { quantity } from "../lib/format.js";
import { grid } from "../lib/grid.js";
import { get } from "../lib/state.js";
import { deviceView, viewLink } from "../lib/device-view.js";

const MAX_ROWS = 3000;
const RELOADED = 1.05;
const LABELS = {
  tensor: "Tensor", type: "Type", shape: "Shape", size_bytes: "Size", moved_bytes: "Moved",
  loaded_bytes: "Loaded", stored_bytes: "Stored", loads: "Loads", reload_factor: "Times loaded",
  excess_bytes: "Excess", source_line: "Source line",
};
const ADVICE = "Give a device profile with its NEFF. For an export, capture with "
  + "NEURON_RT_ENABLE_DGE_NOTIFICATIONS=1.";

export function mount(element, signal) {
  return deviceView(element, signal, {
    title: "Tensors",
    about: "What DMA moved between HBM and SBUF. A tensor's name leads to its transfers.",
    advice: ADVICE,
    async render(window, signal) {
      const table = await run("tensors", { ...window, top: MAX_ROWS }, { signal, limit: MAX_ROWS });
      const tensors = records(table);
      if (!tensors.some((each) => each.tensor)) return null;
      const moved = tensors.reduce((sum, each) => sum + Number(each.moved_bytes), 0);
      const unnamed = Number(tensors.find((each) => !each.tensor)?.moved_bytes ?? 0) / moved;
      const warning = `${quantity(unnamed, "fraction")} of the bytes were moved under no name, `
        + `so the other figures are lower bounds. ${ADVICE}`;
      return [
        unnamed > 0.05 && notice(warning, "warning"),
        tensors.length === MAX_ROWS && notice(`Only the ${MAX_ROWS} that moved most are shown.`),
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
    return value ? viewLink("timeline", "tensor", value, value) : span("muted", "No name");
  }
  if (value === null) return !record.tensor || name === "source_line" ? "" : undefined;
  if (name === "source_line") return viewLink("source", "line", value, value.split("/").at(-1));
  if (name === "type") return span(value === "SPILL" ? "badge warning" : "badge", value);
  if (name !== "reload_factor") return undefined;
  return span(value > RELOADED && "badge warning", `${quantity(value, "ratio")}×`);
}
