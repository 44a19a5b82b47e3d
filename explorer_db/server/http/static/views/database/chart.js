// A chart of any result, with pickers for its form and its columns.

import { latest } from "../../lib/api.js";
import { el, fill, notice } from "../../lib/dom.js";
import { cellText, exact, grouped, isExact, isInteger, isNumeric } from "../../lib/format.js";
import { plainLabel, plot } from "../../lib/plot.js";
import { themed } from "../../lib/theme.js";

export const MAX_POINTS = 5000;
const MAX_SERIES = 8;
const MAX_BARS = 200;
const LONGEST_LABEL = 32;
const FAINT = "rgba(128,140,160,0.22)";
const CLEAR = "rgba(0,0,0,0)";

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
  const nextSignal = latest(signal);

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
  const isNamed = isBars || !isNumeric(x);
  const first = isBars ? table.rows.slice(0, MAX_BARS) : table.rows;
  const isDrawn = (value) => value !== null && Number.isFinite(Number(value));
  const known = first.filter((row) => isDrawn(row[y.at]) && (isNamed || isDrawn(row[x.at])));
  const groups = [...Map.groupBy(known, (row) => (colour ? exact(row[colour.at]) : ""))];
  const across = isNamed ? namesScale(x, isBars) : numberScale(x, known);
  const up = numberScale(y, known);

  const data = groups.slice(0, MAX_SERIES).map(([name, members], at) => {
    const isOrdered = form === "lines" && !isNamed;
    const rows = isOrdered ? members.toSorted((a, b) => across.of(a) - across.of(b)) : members;
    const hover = (row) =>
      [x, y].map((c) => plainLabel(`${c.name}: ${cellText(row[c.at], c)}`)).join("<br>");
    return {
      type: isBars ? "bar" : "scatter",
      mode: form === "lines" ? "lines" : "markers",
      name: plainLabel(name),
      x: rows.map((row) => across.of(row, name)),
      y: rows.map((row) => up.of(row)),
      hovertext: rows.map(hover),
      hoverinfo: colour ? "text+name" : "text",
      marker: { color: themed(`--series-${at + 1}`) },
    };
  });
  const axis = { gridcolor: FAINT, linecolor: FAINT, zeroline: false, automargin: true };
  const layout = {
    margin: { l: 12, r: 20, t: 12, b: 28 },
    paper_bgcolor: CLEAR,
    plot_bgcolor: CLEAR,
    showlegend: Boolean(colour),
    xaxis: { ...axis, ...across.axis() },
    yaxis: { ...axis, ...up.axis() },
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
  const least = (a, b) => (a < b ? a : b);
  const origin = isHuge && isExact({ name }) && values.map(BigInt).reduce(least);
  const text = name + (origin ? ` − ${origin}` : "") + (unit ? ` (${unit})` : "");
  return {
    of: (row) => Number(origin ? BigInt(row[at]) - origin : row[at]),
    axis: () => ({ title: { text: plainLabel(text), standoff: 10 }, exponentformat: "SI" }),
  };
}

/** With `isApart`, rows of one name and colour each get a place, so that no bar hides another. */
function namesScale(column, isApart) {
  const places = new Map();
  const seen = new Map();
  const names = [];

  function of(row, series) {
    const value = exact(row[column.at]);
    const key = JSON.stringify([value, series]);
    seen.set(key, isApart ? (seen.get(key) ?? 0) + 1 : 1);
    const place = `${seen.get(key)} ${value}`;
    if (!places.has(place)) places.set(place, names.push(cellText(row[column.at], column)) - 1);
    return places.get(place);
  }

  function axis() {
    const step = Math.ceil(names.length / 50);
    const tickvals = [...names.keys()].filter((at) => at % step === 0);
    const short = (name) => (name[LONGEST_LABEL] ? `${name.slice(0, LONGEST_LABEL)}…` : name);
    const ticktext = tickvals.map((at) => plainLabel(short(names[at])));
    const title = { text: plainLabel(column.name), standoff: 10 };
    return { title, tickvals, ticktext, showgrid: false };
  }

  return { of, axis };
}
