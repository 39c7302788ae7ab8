// Finds the `flow-lsp` program.

import { accessSync, constants, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";

const WINDOWS = process.platform === "win32";
const ENVIRONMENT_FOLDERS = [".venv", "venv", "env"];

export function configuredPath(): string {
  return vscode.workspace.getConfiguration("flow").get("server.path", "").trim();
}

/** In an untrusted workspace, a program inside the workspace is passed over. */
export async function locateServer(): Promise<string | undefined> {
  const configured = configuredPath();
  const candidates = configured
    ? spellingsOf(configured)
    : [...(await environmentFolders()), ...pathFolders()].map((at) => programIn(at, "flow-lsp"));
  return candidates.find(
    (file) => isProgram(file) && (vscode.workspace.isTrusted || !isInWorkspace(file)),
  );
}

/** Another program of the server's installation. JavaScript's Flow has a `flow` too. */
export function programBeside(server: string, name: string): string {
  return programIn(path.dirname(realpathSync(server)), name);
}

function spellingsOf(configured: string): string[] {
  if (path.basename(configured) === configured) {
    return pathFolders().map((folder) => programIn(folder, configured));
  }
  const [root = homedir()] = workspaceFolders();
  const expanded = configured
    .replace(/^~(?=[\\/])/, homedir)
    .replace(/^\$\{workspaceFolder\}/, () => root);
  return [path.resolve(root, expanded)];
}

async function environmentFolders(): Promise<string[]> {
  if (!vscode.workspace.isTrusted) {
    return [];
  }
  const environments = workspaceFolders().flatMap((root) =>
    ENVIRONMENT_FOLDERS.map((name) => path.join(root, name)),
  );
  const interpreter = await selectedInterpreter();
  if (interpreter && path.isAbsolute(interpreter)) {
    // Conda's interpreter on Windows is in the environment's own folder, and any other one below.
    environments.unshift(path.dirname(interpreter), path.dirname(path.dirname(interpreter)));
  }
  return environments.map((folder) => path.join(folder, WINDOWS ? "Scripts" : "bin"));
}

interface PythonExtension {
  environments?: { getActiveEnvironmentPath(resource?: vscode.Uri): { path: string } };
}

async function selectedInterpreter(): Promise<string | undefined> {
  const extension = vscode.extensions.getExtension<PythonExtension>("ms-python.python");
  const python = await extension?.activate().then(undefined, () => undefined);
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri;
  return python?.environments?.getActiveEnvironmentPath(folder).path;
}

function pathFolders(): string[] {
  return (process.env.PATH ?? "").split(path.delimiter).filter((folder) => path.isAbsolute(folder));
}

function workspaceFolders(): string[] {
  return (vscode.workspace.workspaceFolders ?? []).map((folder) => folder.uri.fsPath);
}

function programIn(folder: string, name: string): string {
  return path.join(folder, WINDOWS && !path.extname(name) ? `${name}.exe` : name);
}

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

function isInWorkspace(file: string): boolean {
  return [file, realpathSync(file)].some((each) =>
    vscode.workspace.getWorkspaceFolder(vscode.Uri.file(each)),
  );
}
