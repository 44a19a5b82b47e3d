// The server words its messages for the command line. This rewords their remedies for the page.

const PLACES = {
  report: "the Summary",
  whatif: "the Timeline's What if",
  diff: "the Compare button in Profiles",
};

/** @type {[string | RegExp, any][]} */
const REMEDIES = [
  [
    "Raise --memory-limit (memory_limit= in Python), or narrow the query or its traces.",
    "Narrow it, choose one trace in the top bar, or restart `view` with a higher --memory-limit.",
  ],
  ["Use --param NAME=VALUE (params= in Python).", "Write the value in its place."],
  ["choose one with --trace (trace= in Python)", "choose one in the top bar"],
  ["choose one with --execution", "choose one in the Summary's Execution field"],
  ["`schema` lists the tables.", "The sidebar's Tables tab lists them."],
  [/`schema (\w+)` lists the columns\./g, "The sidebar's Tables tab lists the columns of $1."],
  ["`explorer-db queries` lists them.", "The Database view's sidebar lists them."],
  [" `explorer-db rules` lists them.", ""],
  [" Use `explorer-db sql --output`.", " Select fewer rows or columns."],
  ["Choose another --name, or --replace it.", "Choose another name, or tick Replace."],
  [
    /Ingest (the|a stored profile's) capture again( with --replace)?\./g,
    "Upload the capture again in Profiles, with Replace ticked.",
  ],
  ["Run the ingest again to finish it, or remove the profile.", "Wait, or delete it in Profiles."],
  [" Use `ingest`.", " Upload its capture in Profiles."],
  ["Ingest it whole.", "Upload the whole capture in Profiles."],
  ["and ingest DIR.", "and upload DIR."],
  [" Ingest it with --monitor-start to date it.", ""],
  ["a data set that `export --partitioned` wrote", "a partitioned export"],
  [" Query it with read_parquet.", " Upload the capture that it was made from."],
  [/is for `explorer-db (\w+)`/g, (_, command) => `is for ${PLACES[command] ?? "the Compare view"}`],
  // Where the server keeps what was uploaded.
  [/The source root .*\.source[\\/]/g, "The uploaded "],
  [/\S*\.explorer-db-tmp-\w+[\\/]work[\\/]capture[\\/]/g, ""],
];
const SERVER_SETTING = new RegExp(
  " --(base-url|max-tokens|max-upload|memory-limit|model|provider|region)\\b" +
    "|EXPLORER_DB_(CACHE|QUERIES)|OPENAI_API_KEY",
);
const RESTART = " That takes a restart of `explorer-db view`.";

// The fields of a reply that hold messages, and those that hold a profile's own data.
const MESSAGES = new Set([
  "error", "warnings", "problem", "notice", "cautions", "evidence", "blocks",
]);
const DATA = new Set(["rows", "data", "lines", "non_finite"]);

export function reword(message) {
  const text = REMEDIES.reduce((each, [from, to]) => each.replaceAll(from, to), message);
  return SERVER_SETTING.test(text) && !text.includes("`view`") ? text + RESTART : text;
}

/** Return a reply with its messages reworded. */
export function rewordReply(value, isMessage = false) {
  if (typeof value === "string") return isMessage ? reword(value) : value;
  if (Array.isArray(value)) return value.map((each) => rewordReply(each, isMessage));
  if (value === null || typeof value !== "object") return value;
  const field = (key, each) =>
    DATA.has(key) ? each : rewordReply(each, isMessage || MESSAGES.has(key));
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, field(key, each)]));
}
