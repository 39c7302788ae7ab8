import * as vscode from "vscode";
import type { Location, Position } from "vscode-languageclient";
import { mayDeclareActions, mayHoldFlow, workspaceHasFlows } from "./client";
import { registerDebugger } from "./debug";
import { Graphs } from "./graph";
import { Runner } from "./run";
import { Server } from "./server";
import { isTrace, Traces } from "./traces";

let server: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const own = (server = new Server());
  const graphs = new Graphs(own);
  const traces = new Traces(own, () => graphs.refresh());
  const runner = new Runner(own, traces, context.workspaceState);
  let wanted = false;

  function start(): void {
    if (!wanted) {
      wanted = true;
      void own.restart();
    }
  }

  function notice(document: vscode.TextDocument): void {
    if (!wanted && (mayHoldFlow(document) || mayDeclareActions(document) || isTrace(document))) {
      start();
    }
  }

  function noticeOpened(document: vscode.TextDocument): void {
    notice(document);
    traces.notice(document);
  }

  function restartIfWanted(): void {
    if (wanted) {
      void own.restart();
    }
  }

  context.subscriptions.push(
    vscode.commands.registerCommand("flow.restart", () => own.restart()),
    vscode.commands.registerCommand("flow.run", (target, name, line) => runner.start("Run", target, name, line)),
    vscode.commands.registerCommand("flow.debug", (target, name, line) => runner.start("Debug", target, name, line)),
    traces,
    vscode.commands.registerCommand("flow.loadTrace", (trace) => traces.load(trace)),
    vscode.commands.registerCommand("flow.clearTrace", () => traces.clear()),
    graphs,
    vscode.commands.registerCommand("flow.graph", (target, _name, line) => graphs.show(target, line)),
    vscode.commands.registerCommand("flow.showReferences", showReferences),
    registerDebugger(),
    vscode.workspace.onDidOpenTextDocument(noticeOpened),
    vscode.workspace.onDidChangeTextDocument((change) => notice(change.document)),
    vscode.workspace.onDidGrantWorkspaceTrust(restartIfWanted),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (["flow.server.path", "flow.diagnostics"].some((name) => change.affectsConfiguration(name))) {
        restartIfWanted();
      }
    }),
  );
  vscode.workspace.textDocuments.forEach(noticeOpened);
  void workspaceHasFlows().then((found) => found && start());
}

export function deactivate(): Promise<void> | undefined {
  return server?.stop();
}

/** A lens's arguments come as JSON, and the editor's command wants its own classes. */
async function showReferences(uri: string, at: Position, locations: Location[]): Promise<void> {
  const convert = server?.client?.protocol2CodeConverter;
  if (convert) {
    await vscode.commands.executeCommand(
      "editor.action.showReferences",
      convert.asUri(uri),
      convert.asPosition(at),
      locations.map(convert.asLocation),
    );
  }
}
