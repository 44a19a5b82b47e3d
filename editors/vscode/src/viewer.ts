// The viewer, in a tab.

import * as vscode from "vscode";
import type { Workspace } from "./workspace";

/** The fragment of the viewer's address, as the viewer's guide describes it. */
export type ViewerState = Record<string, string | number | undefined>;

export interface SourceLink {
  profile: string;
  trace?: string;
  line: string;
}

export class Viewer implements vscode.Disposable {
  private panel?: vscode.WebviewPanel;
  private state: ViewerState = {};
  private readonly followed = new vscode.EventEmitter<SourceLink>();
  /** Fires when a link to a source line is clicked. */
  readonly onDidFollowLink = this.followed.event;

  constructor(private readonly workspace: Workspace, private readonly media: vscode.Uri) {
    workspace.onDidStop(() => this.dispose()); // Its address has gone with the server.
  }

  get column(): vscode.ViewColumn | undefined {
    return this.panel?.viewColumn;
  }

  /** Show a state. Without a column, the tab stays where it is. */
  async show(state: ViewerState, column?: vscode.ViewColumn): Promise<void> {
    const api = await this.workspace.api();
    const { page } = api;
    // Where the extension host is remote, this forwards the port or names a proxy.
    const root = await vscode.env.asExternalUri(vscode.Uri.parse(page.origin));
    if (api !== (await this.workspace.running())) return;
    this.state = Object.fromEntries(Object.entries(state).filter(([, value]) => value !== undefined));
    if (this.panel) {
      this.panel.reveal(column ?? this.column);
      this.sendState();
    } else {
      this.panel = this.create(new URL(vscode.Uri.joinPath(root, page.pathname).toString()), column);
    }
  }

  /** Have it read the profiles again, as one has been loaded, added or removed. */
  refresh(): void {
    this.panel?.webview.postMessage({ type: "refresh" });
  }

  dispose(): void {
    this.panel?.dispose();
  }

  private create(address: URL, column = vscode.ViewColumn.Active): vscode.WebviewPanel {
    const options = { enableScripts: true, retainContextWhenHidden: true, localResourceRoots: [this.media] };
    const panel = vscode.window.createWebviewPanel("explorerDb.viewer", "explorer-db", column, options);
    const { webview } = panel;
    const file = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(this.media, name));
    const policy = `default-src 'none'; script-src ${webview.cspSource}; style-src ${webview.cspSource}; frame-src ${address.origin}`;
    webview.html = `<!doctype html>
      <meta http-equiv="Content-Security-Policy" content="${policy}">
      <link rel="stylesheet" href="${file("frame.css")}">
      <iframe title="The viewer" data-address="${address}" allow="clipboard-write"></iframe>
      <script src="${file("frame.js")}"></script>`;
    webview.onDidReceiveMessage((message: { type: string } & SourceLink) => {
      if (message.type === "ready") this.sendState();
      else this.followed.fire(message);
    });
    panel.onDidDispose(() => {
      this.panel = undefined;
    });
    return panel;
  }

  private sendState(): void {
    this.panel?.webview.postMessage({ type: "show", state: this.state });
  }
}
