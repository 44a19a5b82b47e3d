// Takes files or a folder, from a dialog or a drop, each with its path inside what was chosen.

import { button, el, fill, notice } from "../../lib/dom.js";
import { plural, quantity } from "../../lib/format.js";

const IGNORED = /(^|\/)(\.git|__pycache__)\//;
const CHUNK_BYTES = 1 << 22;

/** Return a drop zone's `element`, `chosen()`, which promises `[{path, file}]`, and `clear()`. */
export function filePicker(title, hint, onPick) {
  const chosen = new Map();
  const status = el("div", { class: "chosen", "aria-live": "polite" });
  let adding = Promise.resolve();

  /** Take the files, or the promise of them, after whatever was picked before it. */
  function add(picked) {
    adding = adding
      .then(async () => place((await picked).filter(({ path }) => !IGNORED.test(path))))
      .then(show, (error) => {
        fill(status, notice(`The browser cannot read that. ${error.message}`, "error"));
      });
  }

  /** If a name is taken by another file, the pick goes in a numbered folder, and stays together. */
  async function place(found) {
    const seen = new Set();
    const isDuplicate = (each) => seen.has(each.path) || !seen.add(each.path);
    const groups = Map.groupBy(found, isDuplicate);
    const [firsts, duplicates] = [groups.get(false) ?? [], groups.get(true)];
    let folder = "";
    for (let number = 2; !(await fits(firsts, folder)); number++) folder = `${number}/`;
    for (const { path, file } of firsts) chosen.set(folder + path, { path: folder + path, file });
    if (duplicates) await place(duplicates);
  }

  async function fits(found, folder) {
    for (const { path, file } of found) {
      const taken = chosen.get(folder + path);
      if (taken && !(await isSame(taken.file, file))) return false;
    }
    return true;
  }

  function clear() {
    chosen.clear();
    show();
  }

  function show() {
    const all = [...chosen.values()];
    const tops = [...new Set(all.map(({ path }) => path.split("/")[0]))].join(", ");
    fill(status, all.length ? [
      el("span", { class: "names", title: tops }, tops),
      el("span", { class: "muted" }, `${plural(all.length, "file")}, ${sizeText(all)}`),
      button("Clear", clear, { class: "quiet small", "aria-label": `Clear: ${title}` }),
    ] : el("span", { class: "muted" }, hint));
    onPick?.(all);
  }

  function chooser(text, attributes) {
    const label = `${title}: ${text.toLowerCase()}`;
    const input = el("input", { type: "file", hidden: true, "aria-label": label, ...attributes });
    input.addEventListener("change", () => {
      const files = [...(input.files ?? [])];
      add(files.map((file) => ({ file, path: file.webkitRelativePath || file.name })));
      input.value = "";
    });
    return [input, button(`${text}…`, () => input.click(), { class: "small" })];
  }

  function ondrop(event) {
    event.preventDefault();
    element.classList.remove("over");
    if (element.matches(":disabled")) return;
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry());
    add(Promise.all(entries.filter(Boolean).map(filesUnder)).then((found) => found.flat()));
  }

  function ondragover(event) {
    event.preventDefault();
    element.classList.add("over");
  }

  const ondragleave = () => element.classList.remove("over");
  const element = el(
    "fieldset",
    { class: "drop", "aria-label": title, ondrop, ondragover, ondragleave },
    el(
      "div",
      { class: "toolbar" },
      el("h3", { class: "spacer" }, title),
      chooser("Files", { multiple: true }),
      chooser("Folder", { webkitdirectory: true }),
    ),
    status,
  );
  show();
  return { element, clear, chosen: () => adding.then(() => [...chosen.values()]) };
}

export function totalSize(files) {
  return files.reduce((sum, { file }) => sum + file.size, 0);
}

export function sizeText(files) {
  return quantity(totalSize(files), "bytes");
}

async function isSame(one, other) {
  if (one.size !== other.size) return false;
  for (let at = 0; at < one.size; at += CHUNK_BYTES) {
    const chunks = [one, other].map((file) => file.slice(at, at + CHUNK_BYTES).arrayBuffer());
    const [first, second] = (await Promise.all(chunks)).map((chunk) => new Uint8Array(chunk));
    if (first.some((byte, index) => byte !== second[index])) return false;
  }
  return true;
}

async function filesUnder(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [{ file, path: entry.fullPath.slice(1) }];
  }
  const reader = entry.createReader();
  const found = [];
  for (;;) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return found.flat(2);
    found.push(await Promise.all(batch.map(filesUnder)));
  }
}
