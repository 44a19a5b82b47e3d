// The server of this window, started on first use, and the captures that were opened in it.

import * as vscode from "vscode";
import type { Api } from "./api";
import { showError } from "./messages";
import { pythonExtension } from "./program";
import { startServer } from "./server";

/** A capture by its path, or a stored profile by its name. A capture's name lasts only with a server. */
export type Source = { capture: string } | { name: string };

export class Workspace implements vscode.Disposable {
  private server?: Promise<Api>;
  /** Ends with each server, so that nothing of an old one reaches the next. */
  private lifetime = new AbortController();
  private readonly names = new Map<string, string>();
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly stopped = new vscode.EventEmitter<void>();
  /** Fires when the list of profiles may have changed. */
  readonly onDidChange = this.changed.event;
  readonly onDidStop = this.stopped.event;
  private readonly outdated = new vscode.EventEmitter<void>();
  /** Fires when what the server was started with has changed. */
  readonly onDidOutdate = this.outdated.event;

  constructor(private readonly state: vscode.Memento, private readonly log: vscode.OutputChannel) {}

  /** A start that failed is remembered, so that it is reported once, until `stop`. */
  async api(): Promise<Api> {
    this.server ??= this.start(this.lifetime.signal);
    return this.server;
  }

  /** Return the API if the server is running, and never start it. */
  async running(): Promise<Api | undefined> {
    return this.server?.catch(() => undefined);
  }

  /** Let the next use start a server that has failed, as the cause may be gone. Tell if one has. */
  async retry(): Promise<boolean> {
    const { server } = this;
    const hasFailed = Boolean(server) && !(await this.running()) && server === this.server;
    if (hasFailed) this.stop();
    return hasFailed;
  }

  /** Return the name under which the server offers a source. */
  async nameOf(source: Source): Promise<string> {
    if ("name" in source) return source.name;
    const name = await (await this.api()).openCapture(source.capture);
    if (!this.names.has(name)) {
      this.names.set(name, source.capture);
      await this.state.update("captures", [...new Set([...this.captures, source.capture])]);
      this.changed.fire();
    }
    return name;
  }

  isListed(capture: string): boolean {
    return this.captures.includes(capture);
  }

  sourceOf(name: string): Source {
    const capture = this.names.get(name);
    return capture ? { capture } : { name };
  }

  /** Take a capture off the list. Its files stay. */
  async forget(capture: string): Promise<void> {
    await this.state.update("captures", this.captures.filter((path) => path !== capture));
    for (const [name, path] of this.names) {
      if (path !== capture) continue;
      this.names.delete(name);
      await (await this.running())?.closeCapture(name);
    }
    this.changed.fire();
  }

  stop(): void {
    this.dispose();
    this.stopped.fire();
    this.changed.fire();
  }

  dispose(): void {
    this.lifetime.abort();
    this.lifetime = new AbortController();
    this.server = undefined;
    this.names.clear();
  }

  private get captures(): string[] {
    return this.state.get("captures", []);
  }

  private async watchSettings(signal: AbortSignal): Promise<void> {
    const fire = () => this.outdated.fire();
    const keep = (watcher?: vscode.Disposable) =>
      signal.aborted ? watcher?.dispose() : signal.addEventListener("abort", () => watcher?.dispose());
    keep(vscode.workspace.onDidChangeWorkspaceFolders(fire));
    keep(vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("explorerDb") && fire()));
    keep((await pythonExtension())?.environments.onDidChangeActiveEnvironmentPath(fire));
  }

  private async start(signal: AbortSignal): Promise<Api> {
    const setFailed = (value: boolean) =>
      vscode.commands.executeCommand("setContext", "explorerDb.hasFailed", value);
    const fail = (error: unknown) => {
      setFailed(true);
      showError(error);
    };
    setFailed(false);
    try {
      await this.watchSettings(signal);
      const api = await startServer(this.log, signal, (crash) => {
        this.server = Promise.reject(crash);
        this.server.catch(fail);
        this.stopped.fire();
        this.changed.fire();
      });
      for (const path of this.captures) {
        // One that is gone for now, as between two captures, comes back with the next start.
        const name = await api.openCapture(path).catch(() => undefined);
        signal.throwIfAborted();
        if (name) this.names.set(name, path);
      }
      return api;
    } catch (error) {
      signal.throwIfAborted();
      fail(error);
      throw error;
    }
  }
}
