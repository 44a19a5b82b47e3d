// A small SQL tokenizer for highlighting and completion, and quoting.

export const KEYWORDS = `
  ALL AND ANTI AS ASC ASOF BETWEEN BY CASE CAST CROSS DESC DESCRIBE DISTINCT ELSE END EXCEPT EXCLUDE
  EXISTS FALSE FILTER FROM FULL GROUP HAVING ILIKE IN INNER INTERSECT IS JOIN LEFT LIKE LIMIT NOT
  NULL NULLS OFFSET ON OR ORDER OVER PARTITION QUALIFY RIGHT SELECT SEMI SUMMARIZE TABLE THEN TRUE
  UNION USING VALUES WHEN WHERE WINDOW WITH
`.trim().split(/\s+/);

const TOKEN = new RegExp(
  [
    /(?<comment>--.*|\/\*[\s\S]*?(?:\*\/|$))/,
    /(?<string>'(?:[^']|'')*'?)/,
    /(?<quoted>"(?:[^"]|"")*"?)/,
    /(?<parameter>\$\w+)/,
    /(?<number>\d[\w.]*)/,
    /(?<word>\w+)/,
    /(?<other>\s+|\S)/,
  ].map((part) => part.source).join("|"),
  "g",
);

/** Split a text into `{kind, text, start}`, leaving nothing out. */
export function tokens(sql) {
  return [...sql.matchAll(TOKEN)].map(({ 0: text, groups = {}, index: start }) => {
    const kind = Object.keys(groups).find((name) => groups[name] !== undefined) ?? "other";
    return { kind: kind === "word" && isKeyword(text) ? "keyword" : kind, text, start };
  });
}

export function identifier(name) {
  const isPlain = /^[a-z_]\w*$/i.test(name) && !isKeyword(name);
  return isPlain ? name : `"${name.replaceAll('"', '""')}"`;
}

export function literal(value, type) {
  const text = value === null ? "NULL" : `'${String(value).replaceAll("'", "''")}'`;
  return type ? `${text}::${type}` : text;
}

function isKeyword(word) {
  return KEYWORDS.includes(word.toUpperCase());
}
