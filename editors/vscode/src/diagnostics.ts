// Findings as diagnostics, on the lines that they name.

import * as vscode from "vscode";
import type { Finding } from "./api";
import { findingText } from "./messages";
import type { ActiveProfile } from "./profile";

export function publishDiagnostics(active: ActiveProfile): vscode.Disposable {
  const collection = vscode.languages.createDiagnosticCollection("explorer-db");
  const listener = active.onDidChange(() => {
    const found = (active.current?.annotations.findings ?? []).flatMap((each) => diagnose(active, each));
    collection.clear();
    collection.set(found); // Entries of one file are merged.
  });
  return vscode.Disposable.from(collection, listener);
}

function diagnose(active: ActiveProfile, finding: Finding): [vscode.Uri, vscode.Diagnostic[]][] {
  const [first, ...others] = finding.source_lines.flatMap((line) => active.locate(line) ?? []);
  if (!first) return [];
  const { file, number } = first;
  const caution = !file.placeOf(number).isKept ? `It was on line ${number}, which has changed since the capture.`
    : file.caution && `The file ${file.isDoubtful ? "may have" : "has"} changed since the capture.`;
  const diagnostic = new vscode.Diagnostic(
    file.rangeOf(number),
    [findingText(finding), caution].filter(Boolean).join("\n"),
    finding.is_minor ? vscode.DiagnosticSeverity.Information : vscode.DiagnosticSeverity.Warning,
  );
  diagnostic.source = "explorer-db";
  diagnostic.code = finding.rule;
  diagnostic.relatedInformation = others.map((other) => new vscode.DiagnosticRelatedInformation(
    new vscode.Location(other.file.uri, other.file.rangeOf(other.number)), "It is here too."));
  return [[file.uri, [diagnostic]]];
}
