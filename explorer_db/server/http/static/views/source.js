// The source files of a trace, with what each line cost.

import { signalFactory, post, records, run } from "../lib/api.js";
import { busy, button, el, fill, notice } from "../lib/dom.js";
import { hasEditor } from "../lib/embedded.js";
import { quantity } from "../lib/format.js";
import { get, go, onChange } from "../lib/state.js";
import {
  ADVICE, absentNotice, amount, deviceView, headings, viewLink, shareBar, workCells,
} from "../lib/device-view.js";

const MAX_ROWS = 99_999;
const MAX_TEXT_LINES = 6000;
const SOURCE_ADVICE = "To see it, upload the capture in Profiles with its source code.";

export function mount(element, signal) {
  return deviceView(element, signal, {
    title: "Source",
    about: "Time on the engines, without waits. A line that starts a DMA has its bytes.",
    advice: ADVICE,
    keys: [],
    async render(window, signal) {
      const options = { signal, limit: MAX_ROWS + 1 };
      const lines = records(await run("source_lines", { ...window, top: MAX_ROWS }, options));
      const files = byFile(lines.filter((line) => line.source_line));
      if (!files.length && !get().line) return null;
      return browser(files, lines.find((line) => !line.source_line), signal);
    },
  });
}

function parseLine(text) {
  const [, path, number] = text.match(/^(.*?)(?::(\d+))?$/s);
  return { path, number: Number(number ?? 0) };
}

function byFile(lines) {
  const parsed = lines.map((line) => ({ ...line, ...parseLine(line.source_line) }));
  return [...Map.groupBy(parsed, (line) => line.path)]
    .map(([path, own]) => ({ path, lines: own, share: own[0].file_share }))
    .sort((a, b) => b.share - a.share);
}

/** Return the file and the line that the state names. That file may have no work in the window. */
function wantedPlace(files) {
  const { line, file } = get();
  const { path, number } = line ? parseLine(line) : { path: file, number: undefined };
  if (!path) return { file: files[0], number };
  const named = files.filter((each) => each.path.endsWith(`/${path}`));
  const found = files.find((each) => each.path === path)
    ?? named.find((each) => each.lines.some((own) => own.number === number)) ?? named[0];
  return { file: found ?? { path, lines: [] }, number };
}

async function browser(files, rest, signal) {
  const code = el("div", { class: "card source-code" });
  const nextSignal = signalFactory(signal);

  async function open() {
    const { file, number } = wantedPlace(files);
    for (const each of files) each.tab.setAttribute("aria-pressed", each === file);
    if (!file) return fill(code);
    const body = { profile: get().profile, file: file.path };
    const text = await busy(code, post("/api/source", body, nextSignal()));
    if (text) fill(code, listing(file, text, number));
    requestAnimationFrame(() =>
      code.querySelector("tr[aria-current], tr.hottest")?.scrollIntoView({ block: "center" }));
  }

  for (const file of files) {
    const name = el("span", {}, file.path.split("/").at(-1));
    const share = el("span", { class: "muted" }, quantity(file.share, "fraction"));
    const choose = () => go({ file: file.path, line: undefined });
    file.tab = button([name, share], choose, { class: "quiet", title: file.path });
  }
  const list = el("nav", { class: "card source-files", "aria-label": "Files" },
    files.map((file) => file.tab),
    rest && el("p", { class: "muted" }, `${quantity(rest.share, "fraction")} has no source line.`));
  onChange((state, previous) => {
    if (state.line !== previous.line || state.file !== previous.file) open();
  }, signal);
  await open();
  signal.throwIfAborted();
  return el("div", { class: "source" }, (files.length > 0 || rest) && list, code);
}

function listing(file, text, current) {
  const costs = new Map(file.lines.map((line) => [line.number, line]));
  const written = text.lines ?? [];
  const hasText = written.length > 0;
  const isWhole = written.length <= MAX_TEXT_LINES;
  const numbers = new Set([...costs.keys(), ...(isWhole ? written.map((_, at) => at + 1) : [])]);
  if (current !== undefined) numbers.add(current);
  const [hottest] = file.lines;
  const row = (number) => {
    const cost = costs.get(number);
    const attributes = {
      class: cost && (cost === hottest && current === undefined ? "costed hottest" : "costed"),
      "aria-current": number === current,
      "data-line": number,
    };
    const figures = cost && [
      el("td", {}, cost.engine),
      el("td", { class: "number" }, amount(cost.time_ns, "ns")),
      el("td", { class: "number" }, shareBar(cost.share, hottest.share)),
      workCells(cost),
      el("td", {}, viewLink("timeline", "line", cost.source_line),
        hasEditor && [" ", viewLink("source", "line", cost.source_line, "Editor")]),
    ];
    return el("tr", attributes,
      el("td", { class: "number muted" }, number || ""),
      hasText && el("td", { class: "code", colspan: !cost && 8 }, written[number - 1]),
      figures ?? (!hasText && el("td", { colspan: 7 })));
  };
  const head = headings("Line#", ...(hasText ? ["Code"] : []), "Engine", "Time#", "Share#",
    "Instructions#", "FLOPs#", "HBM bytes#", "");
  const body = el("tbody", {}, [...numbers].sort((a, b) => a - b).map(row));
  const problem = text.problem ?? "the file is empty";
  // The server's advice on a missing root would repeat ours.
  const reason = `The code is not shown${problem.includes("--source-root") ? "" : `: ${problem}`}.`;
  return [
    el("header", {}, el("h2", { class: "mono" }, file.path)),
    current !== undefined && !costs.has(current) && absentNotice(`Line ${current}`),
    !hasText && notice(`${reason} ${SOURCE_ADVICE}`),
    !isWhole && notice("This file is long, so only the lines with a cost are shown."),
    el("div", { class: "grid" }, el("table", { "aria-label": "Source lines" }, head, body)),
  ];
}
