// A file that a trace names, and where its lines are now that it may have been edited.

import { createHash } from "node:crypto";
import { diffArrays } from "diff";
import * as vscode from "vscode";
import type { LineCost, RecordedFile } from "./api";

const MAX_REMEMBERED = 20;
const MAX_EDITS = 5000;

export class SourceFile {
  readonly uri: vscode.Uri;
  /** Whether the text that the figures are laid on may not be what was captured. */
  readonly isDoubtful: boolean;
  /** If not, its lines' shares are of different wholes. */
  readonly isOfOneTrace: boolean;
  private readonly captured: string[] | null;
  /** For each captured line, from 0, where it is now, and whether its text is the same. */
  private places: { line: number; isKept: boolean }[] = [];
  private present: string[] = [];
  private isEdited = false;

  constructor(readonly recorded: RecordedFile, path: string, state: vscode.Memento) {
    this.uri = vscode.Uri.file(path);
    const known = textAtCapture(recorded, state);
    this.captured = known ?? recorded.text;
    this.isDoubtful = !known;
    this.isOfOneTrace = new Set(recorded.lines.map(({ trace }) => trace)).size === 1;
  }

  /** Compare the present text with the captured one. */
  follow(document: vscode.TextDocument): void {
    this.present = trimmed(document.getText().split(/\r\n|\r|\n/));
    const changes = this.captured && diffArrays(trimmed(this.captured), this.present, { maxEditLength: MAX_EDITS });
    this.isEdited = !changes || changes.some(({ added, removed }) => added || removed);
    this.places = [];
    let line = 0;
    for (const { added, removed, count } of changes ?? []) {
      for (let at = 0; at < count; at++) {
        if (!added) this.places.push({ line: Math.min(line, document.lineCount - 1), isKept: !removed });
        if (!removed) line++;
      }
    }
  }

  /** Return where a line that the trace names is, or was before it was edited. */
  placeOf(number: number): { line: number; isKept: boolean } {
    return this.places[number - 1] ?? { line: 0, isKept: false };
  }

  /** The same as a range, without its indentation. */
  rangeOf(number: number): vscode.Range {
    const { line } = this.placeOf(number);
    const text = this.present[line] ?? "";
    return new vscode.Range(line, text.length - text.trimStart().length, line, text.length);
  }

  /** The costs of the lines that are as they were captured, by where those are now. */
  get costs(): Map<number, LineCost> {
    const kept = this.recorded.lines.filter(({ number }) => this.placeOf(number).isKept);
    return new Map(kept.map((cost) => [this.placeOf(cost.number).line, cost]));
  }

  /** Say how the file differs from what was captured, if it does. */
  get caution(): string | undefined {
    const { reason } = this.recorded;
    if (!this.captured) return `Changed since the capture, so no figures are shown: ${reason}.`;
    if (this.isDoubtful) return `May have changed since the capture (${reason}), so figures may be on the wrong lines.`;
    return this.isEdited ? "Changed since the capture. The figures are of the old code, and edited lines have none." : undefined;
  }
}

/** A capture does not hold its source, so keep a copy of a file that is seen before it is edited. */
function textAtCapture({ local_path, lines, text, state }: RecordedFile, memento: vscode.Memento) {
  const key = createHash("sha256").update(JSON.stringify([local_path, lines])).digest("hex");
  const texts = new Map(memento.get<[string, string[]][]>("texts", []));
  if (state === "unchanged" && text && !texts.has(key)) {
    memento.update("texts", [...texts.set(key, text)].slice(-MAX_REMEMBERED));
  }
  return texts.get(key);
}

function trimmed(lines: string[]): string[] {
  const ends = lines.map((line) => line.trimEnd());
  return ends.slice(0, ends.findLastIndex(Boolean) + 1);
}
