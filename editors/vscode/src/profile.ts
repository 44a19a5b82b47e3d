// The profile whose figures and findings are shown. It follows edits, and a new capture in its place.

import * as vscode from "vscode";
import type { Annotations } from "./api";
import { plain, showError } from "./messages";
import { SourceFile } from "./source-file";
import type { Source, Workspace } from "./workspace";

export interface Choice {
  source: Source;
  trace?: string;
}

export interface Profile extends Choice {
  name: string;
  annotations: Annotations;
  files: SourceFile[];
}

export class ActiveProfile implements vscode.Disposable {
  current?: Profile;
  private loading?: AbortController;
  /** The version that was loaded last, and the one that the last check saw. */
  private versions = { loaded: "", seen: "" };
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly listeners = vscode.Disposable.from(
    vscode.workspace.onDidOpenTextDocument((document) => this.follow(document)),
    vscode.workspace.onDidChangeTextDocument(({ document }) => this.follow(document)),
  );

  constructor(private readonly workspace: Workspace, private readonly state: vscode.Memento) {}

  /** Load a profile. Its figures replace the others only when they are ready. */
  async open(choice: Choice): Promise<void> {
    this.loading?.abort();
    const loading = new AbortController();
    this.loading = loading;
    try {
      const profile = await this.load(choice, loading);
      loading.signal.throwIfAborted();
      await this.state.update("profile", choice);
      this.show(profile);
    } catch (error) {
      if (this.loading === loading) this.show(undefined);
      throw error;
    } finally {
      if (this.loading === loading) this.loading = undefined;
    }
  }

  /** Load the profile that was open last, if there is one. */
  async reopen(): Promise<void> {
    const choice = this.state.get<Choice>("profile");
    if (choice) await this.open(choice).catch(showError);
  }

  async close(): Promise<void> {
    this.loading?.abort();
    await this.state.update("profile", undefined);
    this.versions = { loaded: "", seen: "" };
    this.show(undefined);
  }

  /** Load it again if its files have changed, once they have stopped changing. */
  async check(): Promise<void> {
    const [api, choice] = [await this.workspace.running(), this.state.get<Choice>("profile")];
    if (!api || !choice || this.loading || !this.versions.loaded) return;
    const { versions } = this;
    const version = await api.version(await this.workspace.nameOf(choice.source));
    const isSettled = version === versions.seen;
    versions.seen = version;
    if (isSettled && version !== versions.loaded && !this.loading) await this.reopen();
  }

  fileOf(uri: vscode.Uri): SourceFile | undefined {
    return this.current?.files.find((file) => file.uri.toString() === uri.toString());
  }

  /** Return the file and the number of a trace's `file:line`, if that file is here. */
  locate(sourceLine: string): { file: SourceFile; number: number } | undefined {
    const at = sourceLine.lastIndexOf(":");
    const file = this.current?.files.find(({ recorded }) => recorded.path === sourceLine.slice(0, at));
    return file && { file, number: Number(sourceLine.slice(at + 1)) };
  }

  dispose(): void {
    this.loading?.abort();
    this.listeners.dispose();
  }

  private async load(choice: Choice, loading: AbortController): Promise<Profile> {
    const [api, name] = [await this.workspace.api(), await this.workspace.nameOf(choice.source)];
    const version = await api.version(name);
    this.versions = { loaded: version, seen: version };
    const title = plain(`Analysing ${name}`);
    const annotations = await vscode.window.withProgress(
      { title, location: vscode.ProgressLocation.Notification, cancellable: true },
      (_, cancellation) => {
        cancellation.onCancellationRequested(() => loading.abort());
        return api.annotations(name, choice.trace, loading.signal);
      });
    const files = annotations.files.flatMap((recorded) =>
      recorded.local_path ? new SourceFile(recorded, recorded.local_path, this.state) : []);
    for (const file of files) file.follow(await vscode.workspace.openTextDocument(file.uri));
    return { ...choice, name, annotations, files };
  }

  private show(profile: Profile | undefined): void {
    this.current = profile;
    const paths = profile?.files.flatMap(({ uri }) => [uri.fsPath, uri.path]) ?? [];
    vscode.commands.executeCommand("setContext", "explorerDb.files", paths);
    vscode.commands.executeCommand("setContext", "explorerDb.hasProfile", Boolean(profile));
    this.changed.fire();
  }

  private follow(document: vscode.TextDocument): void {
    const file = this.fileOf(document.uri);
    if (!file) return;
    file.follow(document);
    this.changed.fire();
  }
}
