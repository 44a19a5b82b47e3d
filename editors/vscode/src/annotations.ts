// What is drawn in a source file: each line's figures, their hover, and the links above hot lines.

import * as vscode from "vscode";
import type { LineCost } from "./api";
import { costText, plural, quantity, saving } from "./messages";
import type { ActiveProfile } from "./profile";
import type { SourceFile } from "./source-file";

const HOT_SHARE = 0.05;

export function annotateEditors(active: ActiveProfile): vscode.Disposable {
  const figures = vscode.window.createTextEditorDecorationType({ after: { margin: "0 0 0 2em" } });
  const heat = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor("explorerDb.hotLine"),
    overviewRulerColor: new vscode.ThemeColor("charts.orange"),
  });

  function draw() {
    for (const editor of vscode.window.visibleTextEditors) {
      const file = active.fileOf(editor.document.uri);
      const costs = [...(file?.costs ?? [])];
      editor.setDecorations(figures, file ? costs.map(([line, cost]) => label(file, cost, editor.document.lineAt(line))) : []);
      editor.setDecorations(heat, costs.filter(([, cost]) => isHot(cost)).map(([line]) => atLine(line)));
    }
  }

  return vscode.Disposable.from(
    figures,
    heat,
    active.onDidChange(draw),
    vscode.window.onDidChangeVisibleTextEditors(draw),
    vscode.languages.registerCodeLensProvider({ scheme: "file" }, {
      onDidChangeCodeLenses: active.onDidChange,
      provideCodeLenses({ uri }) {
        const file = active.fileOf(uri);
        return file ? lenses(active, file) : [];
      },
    }),
  );
}

function isHot({ path_share, share }: LineCost): boolean {
  return (path_share ?? share ?? 0) >= HOT_SHARE;
}

function atLine(line: number): vscode.Range {
  return new vscode.Range(line, 0, line, 0);
}

/** It comes first, where a long line does not push it out of sight. */
function mark(file: SourceFile): string {
  return file.caution ? (file.isDoubtful ? "unverified: " : "before edits: ") : "";
}

function label(file: SourceFile, cost: LineCost, line: vscode.TextLine): vscode.DecorationOptions {
  const color = new vscode.ThemeColor(isHot(cost) ? "editorWarning.foreground" : "editorCodeLens.foreground");
  return {
    range: new vscode.Range(line.range.end, line.range.end),
    renderOptions: { after: { contentText: mark(file) + costText(cost) + (file.isOfOneTrace ? "" : ` · in ${cost.trace}`), color } },
    hoverMessage: hover(file, cost, line.lineNumber),
  };
}

function hover(file: SourceFile, cost: LineCost, line: number): vscode.MarkdownString {
  const paragraphs = [
    `${quantity(cost.time_ns, "ns")} on the engines, most on ${cost.engine}, in `
      + `${plural(cost.instructions, "instruction")}: ${quantity(cost.share, "fraction")} of the `
      + `engine time of the trace ${cost.trace}.`,
    cost.path_ns !== null && `${quantity(cost.path_ns, "ns")} of the kernel's critical path in one `
      + "execution, with its transfers and the latency of starting them.",
    Boolean(cost.hbm_bytes) && `${quantity(cost.hbm_bytes, "bytes")} to and from HBM.`,
    file.caution,
  ];
  const text = new vscode.MarkdownString();
  for (const each of paragraphs) if (each) text.appendText(each).appendMarkdown("\n\n");
  // A parenthesis in the file's name would end the link.
  const query = encodeURIComponent(JSON.stringify([file.uri, line])).replace(/\(/g, "%28").replace(/\)/g, "%29");
  text.isTrusted = { enabledCommands: ["explorerDb.showEvents"] };
  return text.appendMarkdown(`[Show events](command:explorerDb.showEvents?${query})`);
}

function lenses(active: ActiveProfile, file: SourceFile): vscode.CodeLens[] {
  const lens = (line: number, title: string, command = "", ...args: unknown[]) =>
    new vscode.CodeLens(atLine(line), { title, command, arguments: args });
  const findings = active.current?.annotations.findings ?? [];
  const links = [...file.costs].flatMap(([line, cost]) => {
    const name = `${file.recorded.path}:${cost.number}`;
    const own = findings.filter(({ source_lines }) => source_lines.includes(name));
    if (!own.length && !isHot(cost)) return [];
    // A finding's gain is for all its lines, so it stands once.
    const predictions = own.filter(({ whatif, source_lines }) => whatif && source_lines[0] === name).map((finding) =>
      lens(line, `Predicted gain: ${saving(finding)}`, "explorerDb.showPrediction", finding));
    const share = cost.path_share ? ` (${mark(file)}${quantity(cost.path_share, "fraction")} of the path)` : "";
    return [lens(line, `Show events${share}`, "explorerDb.showEvents", file.uri, line), ...predictions];
  });
  return [...(file.caution ? [lens(0, `$(warning) ${file.caution}`)] : []), ...links];
}
