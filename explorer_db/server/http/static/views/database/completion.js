// Suggests what the word before the caret could become.

import { KEYWORDS, identifier, tokens } from "./tokenizer.js";

const MAX_OPTIONS = 40;
const FUNCTIONS = `
  abs any_value arg_max arg_min avg coalesce contains count greatest histogram lag lead least list
  max median min quantile_cont regexp_matches round row_number starts_with stddev string_agg sum
`.trim().split(/\s+/);

/** Return where the word starts, and its `options` as `{text, note, description}`. */
export function complete(sql, caret, tables, isExplicit) {
  const recent = sql.slice(Math.max(caret - 200, 0), caret);
  const [, qualifier, prefix = ""] = /(?:(\w+)\.)?(\w*)$/.exec(recent) ?? [];
  const start = caret - prefix.length;
  const all = tokens(sql);
  const kind = all.findLast((token) => token.start < caret)?.kind ?? "other";
  const isWanted = isExplicit || qualifier || prefix.length > 1;
  if (!isWanted || ["comment", "string", "quoted", "number"].includes(kind)) {
    return { start, options: [] };
  }

  const words = all.filter((token) => token.text.trim());
  const before = words.findLast((token) => token.start < start)?.text.toUpperCase();
  const named = namedTables(words, tables);
  const tableOptions = tables.map(({ name, description }) => option(name, "table", description));
  let candidates;
  if (qualifier) {
    const table = named.get(qualifier.toLowerCase());
    candidates = columnOptions(table ? [table] : []);
  } else if (before === "FROM" || before === "JOIN") {
    candidates = tableOptions;
  } else if (before === "AS") {
    candidates = [];
  } else {
    candidates = [
      ...KEYWORDS.map((text) => ({ text, note: "keyword" })),
      ...columnOptions(named.size ? [...named.values()] : tables),
      ...FUNCTIONS.map((text) => ({ text, note: "function" })),
      ...tableOptions,
    ];
  }
  return { start, options: best(candidates, prefix.toLowerCase(), isExplicit) };
}

/** Map the names and aliases in a statement, in lower case, to their tables. */
function namedTables(words, tables) {
  const byName = new Map(tables.map((table) => [table.name.toLowerCase(), table]));
  const named = new Map();
  const texts = words.map((word) => word.text.toLowerCase());
  texts.forEach((text, at) => {
    if (!byName.has(text) || !["from", "join", ","].includes(texts[at - 1])) return;
    named.set(text, byName.get(text));
    const alias = texts[at + 1] === "as" ? at + 2 : at + 1;
    if (words[alias]?.kind === "word") named.set(texts[alias], byName.get(text));
  });
  return named;
}

function columnOptions(tables) {
  return tables.flatMap((table) =>
    table.columns.map(({ name, type, unit, description }) =>
      option(name, [type, unit].filter(Boolean).join(", "), description),
    ),
  );
}

function option(name, note, description) {
  return { text: identifier(name), note, description };
}

/** Those that start with the prefix come first. A word that is whole needs no suggestion. */
function best(candidates, prefix, isExplicit) {
  const unique = [...Map.groupBy(candidates, ({ text }) => text).values()].map(([first]) => first);
  const position = ({ text }) => text.toLowerCase().indexOf(prefix);
  if (!isExplicit && unique.some(({ text }) => text.toLowerCase() === prefix)) return [];
  const inside = prefix.length > 2 ? unique.filter((each) => position(each) > 0) : [];
  return [...unique.filter((each) => position(each) === 0), ...inside].slice(0, MAX_OPTIONS);
}
