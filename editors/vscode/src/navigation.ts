// Goes between findings, source lines and events.

import * as vscode from "vscode";
import { type Finding, RefusedError } from "./api";
import { plain } from "./messages";
import type { ActiveProfile } from "./profile";
import type { SourceLink, Viewer, ViewerState } from "./viewer";
import type { Source, Workspace } from "./workspace";

const ALL_TRACES = "All traces";

export class Navigation {
  constructor(
    private readonly workspace: Workspace,
    private readonly active: ActiveProfile,
    private readonly viewer: Viewer,
  ) {}

  async openProfile(source: Source): Promise<void> {
    await this.workspace.retry();
    const isNew = "capture" in source && !this.workspace.isListed(source.capture);
    await this.active.open({ source }).catch(async (error) => {
      if (isNew && error instanceof RefusedError) await this.workspace.forget(source.capture);
      throw error;
    });
    await this.showViewer();
    await vscode.commands.executeCommand("explorerDb.findings.focus");
  }

  async chooseTrace(): Promise<void> {
    await this.recover();
    if (!this.active.current) return;
    const { name, source } = this.active.current;
    const traces = await (await this.workspace.api()).traces(name);
    const chosen = await vscode.window.showQuickPick([ALL_TRACES, ...traces]);
    if (!chosen) return;
    await this.active.open({ source, trace: traces.find((each) => each === chosen) });
    if (this.viewer.column) await this.showViewer();
  }

  async showViewer(state: ViewerState = {}, column?: vscode.ViewColumn): Promise<void> {
    await this.recover();
    const { name, trace } = this.active.current ?? {};
    await this.viewer.show({ view: name ? "summary" : "profiles", profile: name, trace, ...state }, column);
  }

  /** Go to a finding's line, or to the summary if it has none that is here. */
  async showFinding({ source_lines }: Finding): Promise<void> {
    const line = source_lines.find((each) => this.active.locate(each));
    if (!line || !(await this.showLine(line))) await this.showViewer();
  }

  async showPrediction({ rule, trace, window }: Finding): Promise<void> {
    const state = { view: "timeline", trace: trace ?? undefined, mend: rule, replayed: window.execution };
    await this.showViewer(state, this.besideTheCode());
  }

  /** Highlight the events of a line on the timeline: by default, those of the cursor's. */
  async showEvents(uri?: vscode.Uri, line?: unknown): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    const target = uri ?? editor?.document.uri;
    const file = target && this.active.fileOf(target);
    const cost = file?.costs.get(typeof line === "number" ? line : editor?.selection.active.line ?? -1);
    if (!file || !cost) {
      vscode.window.showInformationMessage("No instruction of the capture is known to be of this line.");
      return;
    }
    const state = { view: "timeline", trace: cost.trace, line: `${file.recorded.path}:${cost.number}` };
    await this.showViewer(state, this.besideTheCode());
  }

  /** Open a line that the viewer names. If its file is not here, the viewer lists its figures. */
  async followLink({ profile, trace, line }: SourceLink): Promise<void> {
    const { current } = this.active;
    if (current?.name !== profile || (current.trace && current.trace !== trace)) {
      await this.active.open({ source: this.workspace.sourceOf(profile) });
    }
    if (!(await this.showLine(line))) await this.showViewer({ view: "source", trace, line });
  }

  /** The figures outlast a server that has crashed, so their links start another. */
  private async recover(): Promise<void> {
    if (await this.workspace.retry()) await this.active.reopen();
  }

  private async showLine(sourceLine: string): Promise<boolean> {
    const { file, number = 0 } = this.active.locate(sourceLine) ?? {};
    if (!file) return false;
    const shown = vscode.window.visibleTextEditors.find(({ document }) => this.active.fileOf(document.uri) === file);
    const other = this.viewer.column === vscode.ViewColumn.One ? vscode.ViewColumn.Two : vscode.ViewColumn.One;
    const editor = await vscode.window.showTextDocument(file.uri, { viewColumn: shown?.viewColumn ?? other, preview: false });
    const { start } = file.rangeOf(number);
    editor.selection = new vscode.Selection(start, start);
    editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenter);
    if (!file.placeOf(number).isKept) {
      vscode.window.showWarningMessage(plain(`${sourceLine} has changed since the capture.`));
    }
    return true;
  }

  /** Return a column for the viewer, unless the one that it has does not hide the code. */
  private besideTheCode(): vscode.ViewColumn | undefined {
    const { column } = this.viewer;
    return column && column !== vscode.window.activeTextEditor?.viewColumn ? undefined : vscode.ViewColumn.Beside;
  }
}
