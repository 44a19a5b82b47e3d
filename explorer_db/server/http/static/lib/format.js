// Numbers as the command line writes them: 54.28 us, 4 MiB.

const TIME = ["ns", "us", "ms", "s"];
const SI = ["", "k", "M", "G", "T", "P"];
/** @type {Map<string, [factor: number, step: number, labels: string[]]>} By unit. */
const SCALES = new Map([
  ["ns", [1, 1000, TIME]],
  ["s", [1e9, 1000, TIME]],
  ["bytes", [1, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]]],
  ["bytes/s", [1, 1000, SI.map((prefix) => `${prefix}B/s`)]],
  ["flops", [1, 1000, SI.map((prefix) => `${prefix}FLOP`)]],
]);
// A point in time, or an identifier, is of use only with every digit.
const EXACT = /(^|_)(ts|timestamp|id|idx|epoch|offset)(_|$)/;
const NUMERIC = /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL(\(.*\))?)$/i;
const INTEGER = /^-?\d+$/;
const formats = new Map();

/** Write an amount, scaled by its unit. It may be a number, a BigInt or a string of digits. */
export function quantity(value, unit) {
  if (value === null || value === undefined) return "unknown";
  if (typeof value === "object") return JSON.stringify(value);
  const isInteger = INTEGER.test(value);
  if (!isInteger && !Number.isFinite(value)) return String(value);
  const amount = Number(value);
  if (unit === "fraction" || unit === "percent") {
    return percent(unit === "fraction" ? amount * 100 : amount);
  }
  if (unit === "count") return isInteger ? grouped(value) : rounded(amount, 6);
  if (unit === "ratio") return rounded(amount, 3);
  const scale = SCALES.get(unit?.toLowerCase());
  if (scale) return scaled(amount, scale);
  return isInteger ? String(value) : rounded(amount, 6);
}

/** Write a value of a Table's column. Times and identifiers keep every digit. */
export function cellText(value, column) {
  return isExact(column) ? exact(value) : quantity(value, column.unit);
}

/** Write a value with nothing rounded. */
export function exact(value) {
  if (value === null || value === undefined) return "unknown";
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

/** Write an integer with every digit, in groups of three. */
export function grouped(value) {
  return BigInt(value).toLocaleString("en-US");
}

export function plural(number, noun) {
  return `${grouped(number)} ${noun}${Number(number) === 1 ? "" : "s"}`;
}

export function isNumeric(column) {
  return NUMERIC.test(column.type);
}

export function isExact(column) {
  return EXACT.test(column.name) || (Boolean(column.type) && !isNumeric(column));
}

export function isInteger(value) {
  return INTEGER.test(value);
}

function scaled(value, [factor, step, labels]) {
  let amount = value * factor;
  let at = 0;
  for (; Math.abs(amount) >= step && at < labels.length - 1; at++) amount /= step;
  return `${rounded(amount, 4)} ${labels[at]}`;
}

function percent(amount) {
  if (amount && Math.abs(amount) < 0.01) return "under 0.01%";
  // Never 100% for what is less.
  return `${rounded(amount, amount < 99.95 || amount >= 100 ? 3 : 6)}%`;
}

/** Round to significant digits as Python does, but never before the decimal point. */
function rounded(value, digits) {
  const size = Math.abs(value);
  if (size >= 1e19 || (size && size < 1e-4)) {
    return Number(value.toPrecision(digits)).toExponential();
  }
  if (!formats.has(digits)) {
    /** @type {Intl.NumberFormatOptions} */
    const options = {
      maximumSignificantDigits: digits,
      maximumFractionDigits: 0,
      roundingPriority: "morePrecision",
      roundingMode: "halfEven",
      useGrouping: false,
    };
    formats.set(digits, new Intl.NumberFormat("en-US", options));
  }
  return formats.get(digits).format(value.toPrecision(60));
}
