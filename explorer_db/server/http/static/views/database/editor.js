// The SQL editor: a transparent text area over its coloured copy, and a list of completions.

import { button, el, fill } from "../../lib/dom.js";
import { complete } from "./completion.js";
import { tokens } from "./tokenizer.js";

const COLOURED = ["keyword", "string", "number", "comment"];
const EXAMPLE = "SELECT track, count(*), max(duration_ns) FROM Event GROUP BY ALL";
let draft = "";

/** Return the panel's `element`, `set(text)` and `insert(text)`. `onRun` is given the SQL. */
export function sqlPanel(tables, onRun) {
  const coloured = el("pre", { "aria-hidden": true });
  const list = el("ul", { id: "completions", role: "listbox", "aria-label": "Completions" });
  const area = el("textarea", {
    "aria-label": "SQL",
    "aria-autocomplete": "list",
    "aria-controls": list.id,
    placeholder: EXAMPLE,
    spellcheck: "false",
    autocapitalize: "off",
    wrap: "off",
    onkeydown,
    oninput,
    onscroll: () => coloured.scrollTo(area.scrollLeft, area.scrollTop),
    onblur: close,
    onclick: close,
  });
  /** @type {ReturnType<typeof complete>} */
  let completions = { start: 0, options: [] };
  let active = 0;

  function run() {
    close();
    if (!area.value.trim()) set(EXAMPLE);
    onRun(area.value);
  }

  function set(text) {
    if (area.value !== text) area.value = text;
    paint();
  }

  function insert(text, start = area.selectionStart) {
    area.focus();
    area.setSelectionRange(start, area.selectionEnd);
    // Unlike setRangeText, this can be undone.
    if (!document.execCommand("insertText", false, text)) area.setRangeText(text);
    close();
    paint();
  }

  function paint() {
    draft = area.value;
    const spans = tokens(draft).map(({ kind, text }) =>
      COLOURED.includes(kind) ? el("span", { class: kind }, text) : text,
    );
    fill(coloured, spans, "\n\n");
  }

  function oninput({ inputType }) {
    paint();
    if (inputType === "insertText" || completions.options.length) suggest(false);
  }

  function suggest(isExplicit) {
    completions = complete(area.value, area.selectionStart, tables, isExplicit);
    const items = completions.options.map(({ text, note, description }, at) => {
      const onmousedown = (event) => {
        event.preventDefault();
        insert(text, completions.start);
      };
      const attributes = { id: `completion-${at}`, role: "option", title: description };
      return el("li", { ...attributes, onmousedown }, text, el("small", {}, note));
    });
    fill(list, items);
    const lines = area.value.slice(0, completions.start).split("\n");
    const column = lines[lines.length - 1].length;
    list.style.setProperty("--x", `calc(${column}ch - ${area.scrollLeft}px)`);
    list.style.setProperty("--y", `calc(${lines.length}lh - ${area.scrollTop}px)`);
    activate(0);
  }

  function activate(at) {
    active = at;
    for (const [index, item] of [...list.children].entries()) {
      item.setAttribute("aria-selected", `${index === at}`);
    }
    list.children[at]?.scrollIntoView({ block: "nearest" });
    area.setAttribute("aria-activedescendant", list.children[at]?.id ?? "");
  }

  function close() {
    completions = { start: 0, options: [] };
    fill(list);
    activate(0);
  }

  function onkeydown(event) {
    const action = event.isComposing ? undefined : actionFor(event);
    if (action) event.preventDefault();
    else if (/^(Arrow|Home|End|Page)/.test(event.key)) close();
    action?.();
  }

  function actionFor({ key, ctrlKey, metaKey }) {
    if (key === "Enter" && (ctrlKey || metaKey)) return run;
    if (key === " " && ctrlKey) return () => suggest(true);
    const count = completions.options.length;
    const accept = () => insert(completions.options[active].text, completions.start);
    const whileOpen = {
      ArrowDown: () => activate((active + 1) % count),
      ArrowUp: () => activate((active + count - 1) % count),
      Enter: accept,
      Tab: accept,
      Escape: close,
    };
    return count ? whileOpen[key] : undefined;
  }

  const header = el(
    "header",
    {},
    el("h2", {}, "SQL"),
    el("span", { class: "muted spacer" }, "One SELECT, in DuckDB's dialect"),
    el("span", { class: "muted" }, "Ctrl-Space completes, Ctrl-Enter runs"),
    button("Run", run, { class: "primary" }),
  );
  set(draft);
  const editor = el("div", { class: "editor" }, coloured, area, list);
  return { element: el("div", { class: "sql" }, header, editor), set, insert };
}
