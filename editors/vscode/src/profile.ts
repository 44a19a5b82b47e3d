// The profile whose figures and findings are shown. It follows edits, and a new capture in its place.

import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import type { Annotations, Api } from "./api";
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
  /** What to show. It outlasts a reload that fails, as that of a capture that is half written. */
  private choice?: Choice;
  private loading?: { choice: Choice; controller: AbortController };
  /** The version of `choice` that was read last, and the one that the last check saw. */
  private versions?: { name: string; loaded: string; seen: string };
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly replaced = new vscode.EventEmitter<void>();
  /** Fires on an edit of a source file too. */
  readonly onDidChange = this.changed.event;
  /** Fires when `current` is another. */
  readonly onDidReplace = this.replaced.event;
  private readonly listeners = vscode.Disposable.from(
    vscode.workspace.onDidOpenTextDocument((document) => this.follow(document)),
    vscode.workspace.onDidChangeTextDocument(({ document }) => this.follow(document)),
  );

  constructor(private readonly workspace: Workspace, private readonly state: vscode.Memento) {
    this.choice = state.get("profile");
  }

  /** Load a profile. Its figures replace the others only when they are ready. */
  async open(choice: Choice): Promise<void> {
    this.loading?.controller.abort();
    const loading = { choice, controller: new AbortController() };
    this.loading = loading;
    try {
      const api = await this.workspace.api();
      const name = await this.workspace.nameOf(choice.source);
      const version = await api.version(name);
      const versions = { name, loaded: version, seen: version };
      if (choice === this.choice) this.versions = versions; // If this fails, wait for other files.
      const profile = await this.load(api, name, choice, loading.controller);
      loading.controller.signal.throwIfAborted();
      [this.choice, this.versions] = [choice, versions];
      this.show(profile);
    } catch (error) {
      // The figures of another profile are still right, and those that were to be renewed are not.
      if (this.loading === loading && choice === this.choice) this.show(undefined);
      throw error;
    } finally {
      if (this.loading === loading) this.loading = undefined;
    }
  }

  /** Load again the profile that is being loaded, or else the one that was open last. */
  async reopen(): Promise<void> {
    this.choice = this.loading?.choice ?? this.choice;
    if (this.choice) await this.open(this.choice).catch(showError);
  }

  /** Stop loading and showing a source, or by default any. */
  close(source?: Source): void {
    const isMeant = (choice?: Choice) => !source || isDeepStrictEqual(choice?.source, source);
    if (isMeant(this.loading?.choice)) this.loading?.controller.abort();
    if (!isMeant(this.choice)) return;
    this.choice = this.versions = undefined;
    this.show(undefined);
  }

  /** Load it again if its files have changed, once they have stopped changing. */
  async check(): Promise<void> {
    const api = await this.workspace.running();
    const { versions, choice } = this;
    if (!api || !choice || !versions || this.loading) return;
    if ("capture" in choice.source && !existsSync(choice.source.capture)) return; // As between two captures.
    const version = await api.version(versions.name);
    const isDue = version === versions.seen && version !== versions.loaded;
    versions.seen = version;
    if (!isDue || versions !== this.versions || this.loading) return;
    versions.loaded = version; // Even if that fails.
    this.choice = { source: choice.source }; // A new capture's traces have new names.
    await this.reopen();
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
    this.loading?.controller.abort();
    this.listeners.dispose();
  }

  private async load(api: Api, name: string, choice: Choice, loading: AbortController): Promise<Profile> {
    const title = plain(`Analysing ${name}`);
    const annotations = await vscode.window.withProgress(
      { title, location: vscode.ProgressLocation.Notification, cancellable: true },
      (_, cancellation) => {
        cancellation.onCancellationRequested(() => loading.abort());
        return api.annotations(name, choice.trace, loading.signal);
      });
    const files = annotations.files.flatMap((recorded) =>
      recorded.local_path ? new SourceFile(recorded, recorded.local_path, this.state) : []);
    const opened = await Promise.all(files.map(async (file) =>
      [file, await vscode.workspace.openTextDocument(file.uri)] as const));
    for (const [file, document] of opened) file.follow(document);
    return { ...choice, name, annotations, files };
  }

  private show(profile: Profile | undefined): void {
    this.current = profile;
    this.state.update("profile", profile && this.choice); // The next window does not repeat a failure.
    const paths = profile?.files.flatMap(({ uri }) => [uri.fsPath, uri.path]) ?? [];
    vscode.commands.executeCommand("setContext", "explorerDb.files", paths);
    vscode.commands.executeCommand("setContext", "explorerDb.hasProfile", Boolean(profile));
    this.replaced.fire();
    this.changed.fire();
  }

  private follow(document: vscode.TextDocument): void {
    const file = this.fileOf(document.uri);
    if (!file) return;
    file.follow(document);
    this.changed.fire();
  }
}
