// The panel that draws a document's flows. Its page comes from the server, with the diagrams.

import * as vscode from "vscode";
import type { Server } from "./server";

const PAUSE_MS = 200;

interface Drawn {
  flows: unknown[];
  lights?: unknown[];
  page?: string;
}

/** One panel for each document. */
export class Graphs implements vscode.Disposable {
  private readonly panels = new Map<string, Panel>();

  constructor(private readonly server: Server) {}

  /** A lens gives the line of its flow. A menu gives none, and the flow at the cursor is shown. */
  async show(target?: string | vscode.Uri, given?: unknown): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    const uri = (typeof target === "string" ? vscode.Uri.parse(target) : target) ?? editor?.document.uri;
    if (!uri) {
      return;
    }
    const key = uri.toString();
    const line = typeof given === "number" ? given : (editor?.selection.active.line ?? 0);
    const drawn = await this.ask(uri, !this.panels.has(key));
    if (!drawn) {
      void vscode.window.showWarningMessage("The graph needs flow-lsp, which is not running.");
      return;
    }
    const panel =
      this.panels.get(key) ??
      new Panel(uri, drawn.page ?? "", () => this.ask(uri, false), () => this.panels.delete(key));
    this.panels.set(key, panel);
    panel.reveal(line);
  }

  refresh(): void {
    this.panels.forEach((panel) => panel.refreshSoon());
  }

  private async ask(uri: vscode.Uri, page: boolean): Promise<Drawn | undefined> {
    const client = await this.server.running();
    const textDocument = { uri: client?.code2ProtocolConverter.asUri(uri) };
    return client?.sendRequest<Drawn>("flow/graph", { textDocument, page });
  }

  dispose(): void {
    [...this.panels.values()].forEach((panel) => panel.view.dispose());
  }
}

class Panel {
  readonly view: vscode.WebviewPanel;
  private timer: NodeJS.Timeout | undefined;
  private isReady = false;
  /** The line of a flow to choose, until the page has been told. */
  private line: number | undefined;
  private shown = "";

  constructor(
    private readonly uri: vscode.Uri,
    page: string,
    private readonly ask: () => Promise<Drawn | undefined>,
    onClose: () => void,
  ) {
    const title = `Graph of ${uri.path.split("/").at(-1)}`;
    const place = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
    const options = { enableScripts: true, localResourceRoots: [], retainContextWhenHidden: true };
    this.view = vscode.window.createWebviewPanel("flow.graph", title, place, options);
    const listeners = [
      this.view.webview.onDidReceiveMessage((message) => this.receive(message)),
      vscode.workspace.onDidChangeTextDocument(({ document }) => this.isOwn(document.uri) && this.refreshSoon()),
      // An action's ports may have changed in another file.
      vscode.workspace.onDidSaveTextDocument(() => this.refreshSoon()),
      vscode.languages.onDidChangeDiagnostics(({ uris }) => uris.some(this.isOwn) && this.refreshSoon()),
    ];
    this.view.onDidDispose(() => {
      this.isReady = false;
      clearTimeout(this.timer);
      listeners.forEach((listener) => listener.dispose());
      onClose();
    });
    this.view.webview.html = page;
  }

  reveal(line: number): void {
    this.line = line + 1;
    this.view.reveal(undefined, true);
    void this.refresh();
  }

  private readonly isOwn = (uri: vscode.Uri): boolean => uri.toString() === this.uri.toString();

  refreshSoon(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.refresh(), PAUSE_MS);
  }

  private async refresh(): Promise<void> {
    const drawn = this.isReady ? await this.ask().catch(() => undefined) : undefined;
    const text = JSON.stringify([drawn?.flows, drawn?.lights]);
    if (drawn && this.isReady && (text !== this.shown || this.line !== undefined)) {
      void this.view.webview.postMessage({ flows: drawn.flows, lights: drawn.lights, line: this.line });
      this.shown = text;
      this.line = undefined;
    }
  }

  private async receive(message: { ready?: boolean; line?: number }): Promise<void> {
    if (message.ready) {
      this.isReady = true;
      this.shown = "";
      await this.refresh();
    } else if (message.line) {
      const document = await vscode.workspace.openTextDocument(this.uri);
      const line = document.lineAt(Math.min(message.line, document.lineCount) - 1);
      const at = new vscode.Position(line.lineNumber, line.firstNonWhitespaceCharacterIndex);
      const editor = vscode.window.visibleTextEditors.find((each) => each.document === document);
      const viewColumn = editor?.viewColumn ?? vscode.ViewColumn.One;
      await vscode.window.showTextDocument(document, { viewColumn, selection: new vscode.Range(at, at) });
    }
  }
}
