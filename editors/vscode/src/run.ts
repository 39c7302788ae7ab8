// Runs a flow with `flow run`, as a task, after asking for its required inputs.

import { execFile } from "node:child_process";
import * as path from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { locateServer, programBeside } from "./locate";
import { reportMissing } from "./server";

/** What is used of `flow describe --format json`. */
interface Flow {
  flow: string;
  entry: boolean;
  description: string;
  inputs: Record<string, { type: string; required: boolean; description: string }>;
}

/** A lens gives a name, or null for the entry flow. A menu gives none, and the user chooses. */
export async function runFlow(target?: string | vscode.Uri, name?: unknown): Promise<void> {
  if (!vscode.workspace.isTrusted) {
    void vscode.window.showWarningMessage("Trust this workspace to run its flows.");
    return;
  }
  const given = typeof target === "string" ? vscode.Uri.parse(target) : target;
  const shown = given ?? vscode.window.activeTextEditor?.document.uri;
  const uri = shown && (await saved(shown));
  if (!uri) {
    return;
  }
  const server = await locateServer();
  if (!server) {
    return reportMissing();
  }
  const program = programBeside(server, "flow");
  const folder = vscode.workspace.getWorkspaceFolder(uri);
  const cwd = folder?.uri.fsPath ?? path.dirname(uri.fsPath);

  const flows = await described(program, uri.fsPath, cwd);
  const words = flows ? await choices(flows, name) : [];
  if (!words) {
    return;
  }
  words.unshift("run", uri.fsPath);
  // A task would read this as a variable, some of which run commands, and it has no escape.
  if (words.some((word) => word.includes("${"))) {
    void vscode.window.showErrorMessage('A name or value has "${". Use "flow run" in a terminal.');
    return;
  }
  words.push(...vscode.workspace.getConfiguration("flow", uri).get<string[]>("run.arguments", []));
  const task = new vscode.Task(
    { type: "flow", words },
    folder ?? vscode.TaskScope.Workspace,
    path.basename(uri.fsPath),
    "flow",
    new vscode.ProcessExecution(program, words, { cwd }),
    [],
  );
  task.presentationOptions = { clear: true, focus: true };
  await vscode.tasks.executeTask(task);
}

async function saved(uri: vscode.Uri): Promise<vscode.Uri | undefined> {
  const document = await vscode.workspace.openTextDocument(uri);
  return document.isDirty || document.isUntitled ? vscode.workspace.save(uri) : uri;
}

/** Nothing for a file with errors, which `flow run` then shows. */
async function described(program: string, file: string, cwd: string): Promise<Flow[] | undefined> {
  const words = ["describe", file, "--format", "json"];
  return promisify(execFile)(program, words, { cwd, maxBuffer: Infinity }).then(
    ({ stdout }) => JSON.parse(stdout).flows,
    () => undefined,
  );
}

/** The flags for a flow and its inputs, or nothing if the user backs out. */
async function choices(flows: Flow[], name: unknown): Promise<string[] | undefined> {
  if (flows.length === 0) {
    return [];
  }
  const chosen = flows.find((each) => (each.entry ? null : each.flow) === name) ?? (await pick(flows));
  if (!chosen) {
    return undefined;
  }
  if (chosen.entry) {
    return [];
  }
  const words = [`--flow=${chosen.flow}`];
  for (const [port, { type, required, description }] of Object.entries(chosen.inputs)) {
    if (required) {
      const title = `${port}: ${type}`;
      const value = await vscode.window.showInputBox({
        title,
        placeHolder: description,
        ignoreFocusOut: true,
      });
      if (value === undefined) {
        return undefined;
      }
      words.push(`--input=${port}=${value}`);
    }
  }
  return words;
}

async function pick(flows: Flow[]): Promise<Flow | undefined> {
  if (flows.length === 1) {
    return flows[0];
  }
  const items = flows.map((flow) => ({
    flow,
    label: flow.entry ? "The entry flow" : flow.flow,
    description: flow.description,
  }));
  return (await vscode.window.showQuickPick(items, { title: "Run a Flow" }))?.flow;
}
