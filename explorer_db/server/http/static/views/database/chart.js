// A chart of any result, with pickers for its form and its columns.

import { signalFactory } from "../../lib/api.js";
import { extent } from "../../lib/bigint.js";
import { el, fill, notice } from "../../lib/dom.js";
import { cellText, exact, grouped, isExact, isInteger, isNumeric } from "../../lib/format.js";
import { escapeLabel, plot } from "../../lib/plot.js";
import { cssVariable } from "../../lib/theme.js";

export const MAX_POINTS = 5000;
const MAX_SERIES = 8;
const MAX_BARS = 200;
const MAX_LABEL_LENGTH = 32;
const GRID = "rgba(128,140,160,0.22)";
const TRANSPARENT = "rgba(0,0,0,0)";

export function resultChart(table, signal) {
  const columns = table.columns.map((column, at) => ({ ...column, at }));
  const numbers = columns.filter(isNumeric);
  if (!table.rows.length) return notice("No rows.", "empty");
  if (!numbers.length) return notice("A chart needs a column of numbers.", "empty");

  const varies = ({ at }) => table.rows.some((row) => row[at] !== table.rows[0][at]);
  const amounts = numbers.filter((column) => !isExact(column));
  const y = amounts.find((each) => each.unit && varies(each)) ?? amounts.at(-1) ?? numbers.at(-1);
  const others = columns.filter((column) => column !== y && varies(column));
  const isLong = table.rows.length > MAX_BARS;
  const clock = others.find((column) => /_ts$|^timestamp$/.test(column.name));
  const x = clock ?? (isLong ? others.find(isNumeric) : others[0]) ?? columns[0];

  const options = (all) => all.map(({ name, at }) => [at, name]);
  const forms = ["bars", "lines", "points"].map((name) => [name, name]);
  const pickers = {
    Form: picker(forms, isNumeric(x) || isLong ? "points" : "bars"),
    X: picker(options(columns), x.at),
    Y: picker(options(numbers), y.at),
    Colour: picker([["", "none"], ...options(columns)], ""),
  };
  const area = el("div", { class: "area" });
  const nextSignal = signalFactory(signal);

  function draw() {
    const chosen = ["X", "Y", "Colour"].map((name) => columns[pickers[name].value]);
    const { notes, ...made } = figure(table, pickers.Form.value, ...chosen);
    made.layout.height = Math.max(area.clientHeight - 30, 240);
    fill(area, plot(made, nextSignal()), el("p", { class: "muted" }, notes.join(" ")));
  }

  const labels = Object.entries(pickers).map(([name, select]) =>
    el("label", {}, el("span", { class: "muted" }, name), select),
  );
  requestAnimationFrame(draw);
  const toolbar = el("div", { class: "toolbar", onchange: draw }, labels);
  return el("div", { class: "chart" }, toolbar, area);
}

function picker(choices, chosen) {
  const option = ([value, text]) => el("option", { value, selected: value === chosen }, text);
  return el("select", {}, choices.map(option));
}

function figure(table, form, x, y, colour) {
  const isBars = form === "bars";
  const isCategorical = isBars || !isNumeric(x);
  const first = isBars ? table.rows.slice(0, MAX_BARS) : table.rows;
  const isDrawn = (value) => value !== null && Number.isFinite(Number(value));
  const known = first.filter((row) => isDrawn(row[y.at]) && (isCategorical || isDrawn(row[x.at])));
  const groups = [...Map.groupBy(known, (row) => (colour ? exact(row[colour.at]) : ""))];
  const xScale = isCategorical ? categoryScale(x, isBars) : numberScale(x, known);
  const yScale = numberScale(y, known);

  const data = groups.slice(0, MAX_SERIES).map(([name, members], at) => {
    const isOrdered = form === "lines" && !isCategorical;
    const rows = isOrdered ? members.toSorted((a, b) => xScale.of(a) - xScale.of(b)) : members;
    const hover = (row) =>
      [x, y].map((c) => escapeLabel(`${c.name}: ${cellText(row[c.at], c)}`)).join("<br>");
    return {
      type: isBars ? "bar" : "scatter",
      mode: form === "lines" ? "lines" : "markers",
      name: escapeLabel(name),
      x: rows.map((row) => xScale.of(row, name)),
      y: rows.map((row) => yScale.of(row)),
      hovertext: rows.map(hover),
      hoverinfo: colour ? "text+name" : "text",
      marker: { color: cssVariable(`--series-${at + 1}`) },
    };
  });
  const axis = { gridcolor: GRID, linecolor: GRID, zeroline: false, automargin: true };
  const layout = {
    margin: { l: 12, r: 20, t: 12, b: 28 },
    paper_bgcolor: TRANSPARENT,
    plot_bgcolor: TRANSPARENT,
    showlegend: Boolean(colour),
    xaxis: { ...axis, ...xScale.axis() },
    yaxis: { ...axis, ...yScale.axis() },
  };
  const unknown = first.length - known.length;
  const notes = [
    (table.truncated || first.length < table.rows.length) &&
      `Only the first ${grouped(first.length)} rows are drawn.`,
    unknown > 0 && `Rows left out for a NULL, NaN or infinity: ${grouped(unknown)}.`,
    groups.length > MAX_SERIES &&
      `Only the first ${MAX_SERIES} of ${grouped(groups.length)} colours are drawn.`,
  ];
  return { data, layout, notes: notes.filter(Boolean) };
}

/** An epoch time has more digits than a double, so such times count from the earliest. */
function numberScale({ name, unit, at }, rows) {
  const values = rows.map((row) => row[at]);
  const isHuge = values.some((value) => typeof value === "string") && values.every(isInteger);
  const origin = isHuge && isExact({ name }) && extent(values)[0];
  const text = name + (origin ? ` − ${origin}` : "") + (unit ? ` (${unit})` : "");
  return {
    of: (row) => Number(origin ? BigInt(row[at]) - origin : row[at]),
    axis: () => ({ title: { text: escapeLabel(text), standoff: 10 }, exponentformat: "SI" }),
  };
}

/** With `isSeparate`, rows of one name and colour are spread, so that no bar hides another. */
function categoryScale(column, isSeparate) {
  const slots = new Map();
  const seen = new Map();
  const names = [];

  function of(row, series) {
    const value = exact(row[column.at]);
    const key = JSON.stringify([value, series]);
    seen.set(key, isSeparate ? (seen.get(key) ?? 0) + 1 : 1);
    const slot = `${seen.get(key)} ${value}`;
    if (!slots.has(slot)) slots.set(slot, names.push(cellText(row[column.at], column)) - 1);
    return slots.get(slot);
  }

  function axis() {
    const step = Math.ceil(names.length / 50);
    const tickvals = [...names.keys()].filter((at) => at % step === 0);
    const short = (name) => (name[MAX_LABEL_LENGTH] ? `${name.slice(0, MAX_LABEL_LENGTH)}…` : name);
    const ticktext = tickvals.map((at) => escapeLabel(short(names[at])));
    const title = { text: escapeLabel(column.name), standoff: 10 };
    return { title, tickvals, ticktext, showgrid: false };
  }

  return { of, axis };
}
