// The entry point. The editor loads it only in a trusted workspace, and no server starts until needed.

import * as vscode from "vscode";
import { annotateEditors } from "./annotations";
import type { Finding, ProfileInfo } from "./api";
import { publishDiagnostics } from "./diagnostics";
import { showError } from "./messages";
import { Navigation } from "./navigation";
import { ActiveProfile } from "./profile";
import { listFindings, ProfileList } from "./sidebar";
import { Viewer } from "./viewer";
import { type Source, Workspace } from "./workspace";

const CHECK_MS = 3000;

export function activate({ subscriptions, workspaceState, extensionUri }: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("explorer-db");
  const workspace = new Workspace(workspaceState, log);
  const active = new ActiveProfile(workspace, workspaceState);
  const viewer = new Viewer(workspace, vscode.Uri.joinPath(extensionUri, "media"));
  const navigation = new Navigation(workspace, active, viewer);
  const profiles = new ProfileList(workspace, active);

  async function restart() {
    workspace.stop();
    await active.reopen();
  }

  const commands: Record<string, (...args: never[]) => unknown> = {
    openCapture: (uri: vscode.Uri) => navigation.openProfile({ capture: uri.fsPath }),
    async chooseFolder() {
      const [uri] = (await vscode.window.showOpenDialog({ canSelectFolders: true, canSelectFiles: false })) ?? [];
      if (uri) await navigation.openProfile({ capture: uri.fsPath });
    },
    async closeCapture({ name }: ProfileInfo) {
      const source = workspace.sourceOf(name);
      active.close(source);
      if ("capture" in source) await workspace.forget(source.capture);
    },
    openProfile: (source: Source) => navigation.openProfile(source),
    closeProfile: () => active.close(),
    showViewer: () => navigation.showViewer(),
    showFinding: (finding: Finding) => navigation.showFinding(finding),
    showPrediction: (finding: Finding) => navigation.showPrediction(finding),
    showEvents: (uri?: vscode.Uri, line?: unknown) => navigation.showEvents(uri, line),
    showLog: () => log.show(),
    chooseTrace: () => navigation.chooseTrace(),
    restart,
  };
  const timer = setInterval(() => {
    // Whatever fails here is reported by the next thing that the user asks for.
    if (vscode.window.state.focused) Promise.allSettled([active.check(), profiles.check()]);
  }, CHECK_MS);

  subscriptions.push(
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`explorerDb.${name}`, async (...args: never[]) => {
        try {
          await run(...args);
        } catch (error) {
          showError(error);
        }
      })),
    annotateEditors(active),
    publishDiagnostics(active),
    listFindings(active),
    viewer.onDidFollowLink((link) => navigation.followLink(link).catch(showError)),
    workspace.onDidOutdate(restart),
    workspace.onDidChange(() => viewer.refresh()),
    active.onDidReplace(() => viewer.refresh()),
    new vscode.Disposable(() => clearInterval(timer)),
    profiles, viewer, active, workspace, log,
  );
  active.reopen();
}
