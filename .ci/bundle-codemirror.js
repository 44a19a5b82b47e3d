// Writes the viewer's copy of CodeMirror, and its licences. With --check, fails if either is stale.

import { readFileSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

const VENDOR = "explorer_db/server/http/static/vendor";
const read = (path) => readFileSync(path, "utf8");

const { outputFiles, metafile } = buildSync({
  stdin: { contents: read(`${VENDOR}/codemirror.d.ts`), resolveDir: "." },
  banner: { js: "// Made by `make vendor`. The licences are in codemirror.LICENSE.txt." },
  bundle: true,
  format: "esm",
  target: "es2022",
  minify: true,
  lineLimit: 500,
  preserveSymlinks: true,
  metafile: true,
  write: false,
});

const folders = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? [],
);
const licences = [...new Set(folders)].sort().map((folder) => {
  const { name, version } = JSON.parse(read(`${folder}/package.json`));
  return `${name} ${version}\n\n${read(`${folder}/LICENSE`).trim()}\n`;
});

const files = {
  [`${VENDOR}/codemirror.js`]: outputFiles[0].text,
  [`${VENDOR}/codemirror.LICENSE.txt`]: licences.join(`\n${"-".repeat(80)}\n\n`),
};
for (const [path, text] of Object.entries(files)) {
  if (!process.argv.includes("--check")) {
    writeFileSync(path, text);
  } else if (read(path) !== text) {
    console.error(`${path} is stale. Run \`make vendor\`.`);
    process.exitCode = 1;
  }
}
