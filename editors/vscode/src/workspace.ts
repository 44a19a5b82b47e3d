// The server of this window, started on first use, and the captures that were opened in it.

import * as vscode from "vscode";
import type { Api } from "./api";
import { showError } from "./messages";
import { pythonExtension } from "./program";
import { type Server, startServer } from "./server";

/** A capture by its path, or a stored profile by its name. A capture's name lasts only with a server. */
export type Source = { capture: string } | { name: string };

export class Workspace implements vscode.Disposable {
  private server?: Promise<Server>;
  private readonly names = new Map<string, string>();
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly stopped = new vscode.EventEmitter<void>();
  /** Fires when the list of profiles may have changed. */
  readonly onDidChange = this.changed.event;
  readonly onDidStop = this.stopped.event;
  private readonly outdated = new vscode.EventEmitter<void>();
  /** Fires when what the server was started with has changed. */
  readonly onDidOutdate = this.outdated.event;
  private watchers?: vscode.Disposable;

  constructor(private readonly state: vscode.Memento, private readonly log: vscode.OutputChannel) {}

  /** A start that failed is remembered, so that it is reported once, until `stop`. */
  async api(): Promise<Api> {
    this.server ??= this.start();
    return (await this.server).api;
  }

  /** Return the API if the server is running, and never start it. */
  async running(): Promise<Api | undefined> {
    return (await this.server?.catch(() => undefined))?.api;
  }

  /** Start it again if it failed, as the user may have mended the cause since. */
  async retry(): Promise<void> {
    if (this.server && !(await this.running())) this.stop();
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

  sourceOf(name: string): Source {
    const capture = this.names.get(name);
    return capture ? { capture } : { name };
  }

  /** Take a capture off the list. Its files stay. */
  async forget(name: string): Promise<void> {
    await (await this.api()).closeCapture(name);
    await this.state.update("captures", this.captures.filter((path) => path !== this.names.get(name)));
    this.names.delete(name);
    this.changed.fire();
  }

  stop(): void {
    this.dispose();
    this.stopped.fire();
    this.changed.fire();
  }

  dispose(): void {
    this.server?.then((server) => server.stop(), () => {});
    this.server = undefined;
    this.watchers?.dispose();
    this.names.clear();
  }

  private get captures(): string[] {
    return this.state.get("captures", []);
  }

  private async watchSettings(): Promise<void> {
    const python = await pythonExtension();
    const fire = () => this.outdated.fire();
    this.watchers?.dispose();
    this.watchers = vscode.Disposable.from(
      vscode.workspace.onDidChangeWorkspaceFolders(fire),
      vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("explorerDb") && fire()),
      ...(python ? [python.environments.onDidChangeActiveEnvironmentPath(fire)] : []),
    );
  }

  private async start(): Promise<Server> {
    const setFailed = (value: boolean) =>
      vscode.commands.executeCommand("setContext", "explorerDb.hasFailed", value);
    const fail = (error: unknown) => {
      setFailed(true);
      showError(error);
    };
    setFailed(false);
    try {
      await this.watchSettings();
      const server = await startServer(this.log, (crash) => {
        this.server = Promise.reject(crash);
        this.server.catch(fail);
        this.stopped.fire();
        this.changed.fire();
      });
      for (const path of this.captures) {
        // One that is gone for now, as between two captures, comes back with the next start.
        await server.api.openCapture(path).then((name) => this.names.set(name, path), () => {});
      }
      return server;
    } catch (error) {
      fail(error);
      throw error;
    }
  }
}
