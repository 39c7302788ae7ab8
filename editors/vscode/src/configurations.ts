// Adds a configuration to a folder's `launch.json`, and keeps the comments of that file.

import * as path from "node:path";
// The package's main file cannot be bundled.
import { applyEdits, modify, parse, type ParseError } from "jsonc-parser/lib/esm/main.js";
import * as vscode from "vscode";

const EMPTY = '{\n  "version": "0.2.0",\n  "configurations": []\n}\n';
const SIDES = ["inputs", "headers"] as const;

export interface Configuration extends vscode.DebugConfiguration {
  cwd: string;
}

/** Each secret becomes a question that VS Code asks at the start of a run. */
export async function saveConfiguration(
  folder: vscode.WorkspaceFolder,
  given: Configuration,
  secrets: Record<(typeof SIDES)[number], object>,
): Promise<void> {
  const document = await launchFile(folder);
  const [before, errors] = [document.getText(), [] as ParseError[]];
  let text = before.trim() ? before : EMPTY;
  const stored = parse(text, errors, { allowTrailingComma: true });
  if (errors.length > 0) {
    throw new Error(`Mend ${document.uri.fsPath} first: it is not valid JSON.`);
  }
  const append = (list: string, item: object) => {
    const formattingOptions = { insertSpaces: !/^\t/m.test(text), tabSize: /^ +/m.exec(text)?.[0].length ?? 2 };
    text = applyEdits(text, modify(text, [list, -1], item, { formattingOptions }));
  };
  const values = (list: string, key: string): unknown[] =>
    (stored?.[list] ?? []).map((each: Record<string, unknown>) => each?.[key]);

  const inside = path.relative(folder.uri.fsPath, given.cwd);
  const configuration = structuredClone(given);
  configuration.cwd = ["${workspaceFolder}", ...inside.split(path.sep)].filter(Boolean).join("/");
  for (let number = 2; values("configurations", "name").includes(configuration.name); number++) {
    configuration.name = `${given.name} ${number}`;
  }
  for (const side of SIDES) {
    for (const id of Object.keys(secrets[side])) {
      configuration[side][id] = `\${input:${id}}`;
      if (!values("inputs", "id").includes(id)) {
        append("inputs", { id, type: "promptString", description: id, password: true });
      }
    }
  }
  append("configurations", configuration);

  const edit = new vscode.WorkspaceEdit();
  edit.replace(document.uri, new vscode.Range(document.positionAt(0), document.positionAt(before.length)), text);
  await vscode.workspace.applyEdit(edit);
  await document.save();
  await vscode.window.showTextDocument(document);
}

async function launchFile(folder: vscode.WorkspaceFolder): Promise<vscode.TextDocument> {
  const uri = vscode.Uri.joinPath(folder.uri, ".vscode", "launch.json");
  const creation = new vscode.WorkspaceEdit();
  creation.createFile(uri, { ignoreIfExists: true });
  await vscode.workspace.applyEdit(creation);
  return vscode.workspace.openTextDocument(uri);
}
