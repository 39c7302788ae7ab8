// The connection to one run of the server.

import * as vscode from "vscode";
import { type DynamicFeature, LanguageClient, type StaticFeature } from "vscode-languageclient/node";
import { lensMiddleware } from "./lenses";

const FLOW_FILES = [
  { scheme: "file", language: "flow" },
  { scheme: "untitled", language: "flow" },
];
const HOSTS = ["python", "javascript", "javascriptreact", "typescript", "typescriptreact", "markdown"];
const HOST_FILES = HOSTS.map((language) => ({ scheme: "file", language }));

/** Features with one provider for each file. In a host file, the host language's must be it. */
const FOR_FLOW_FILES_ONLY = new Set([
  "textDocument/formatting",
  "textDocument/rangeFormatting",
  "textDocument/onTypeFormatting",
  "textDocument/foldingRange",
  "textDocument/semanticTokens",
]);

/** The extension carries these out itself, also while no server is running. */
const OWN_COMMANDS = new Set([
  "flow.run",
  "flow.debug",
  "flow.graph",
  "flow.showReferences",
  "flow.loadTrace",
  "flow.clearTrace",
]);

const SIGN_OF_A_FLOW =
  /(^|["'`])[ \t]*(flow|struct)( \S{1,200})? ?\{+(\s|\\n|in |out )|language ?= ?flow|[\s=(]flow`/im;

/** Whether a document is worth starting the server for. The server makes the exact decision. */
export function mayHoldFlow(document: vscode.TextDocument): boolean {
  return (
    vscode.languages.match(FLOW_FILES, document) > 0 ||
    (vscode.languages.match(HOST_FILES, document) > 0 && SIGN_OF_A_FLOW.test(document.getText()))
  );
}

const SIGN_OF_ACTIONS =
  /^[ \t]*(from|import) (flow_lsp|a11)\b|\bAction(Registry|Schema)\b|^[ \t]*@(?!admin\.)[\w.]+\.action\b/m;

export function mayDeclareActions(document: vscode.TextDocument): boolean {
  return document.languageId === "python" && SIGN_OF_ACTIONS.test(document.getText());
}

/** `*.js.flow` and its like belong to JavaScript's type checker. */
export async function workspaceHasFlows(): Promise<boolean> {
  const foreign = "{**/node_modules/**,**/site-packages/**,**/*js.flow,**/*.jsx.flow,**/*.json.flow}";
  return (await vscode.workspace.findFiles("**/*.flow", foreign, 1)).length > 0;
}

export class FlowClient extends LanguageClient {
  constructor(program: string, outputChannel: vscode.LogOutputChannel) {
    const documentSelector = [...FLOW_FILES, ...HOST_FILES];
    const initializationOptions = { diagnostics: vscode.workspace.getConfiguration("flow").get("diagnostics") };
    const options = { documentSelector, outputChannel, initializationOptions, middleware: lensMiddleware };
    super("flow", "Flow", { command: program }, options);
  }

  override registerFeature(feature: StaticFeature | DynamicFeature<unknown>): void {
    if ("registrationType" in feature && FOR_FLOW_FILES_ONLY.has(feature.registrationType.method)) {
      const initialize = feature.initialize.bind(feature);
      feature.initialize = (capabilities) => initialize(capabilities, FLOW_FILES);
    }
    if ("registrationType" in feature && feature.registrationType.method === "workspace/executeCommand") {
      // The library registers each command that the server lists, and fails on one that exists.
      const initialize = feature.initialize.bind(feature);
      feature.initialize = ({ executeCommandProvider: listed }, selector) => {
        const commands = listed?.commands.filter((name) => !OWN_COMMANDS.has(name)) ?? [];
        initialize({ executeCommandProvider: { commands } }, selector);
      };
    }
    super.registerFeature(feature);
  }
}
