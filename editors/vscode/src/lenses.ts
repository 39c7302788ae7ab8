// VS Code keeps a lens's arguments only until it renews the lenses, and may go on showing the old
// lens, whose click then fails. So each lens gets a command of its own, which needs no arguments.

import * as vscode from "vscode";
import type { Middleware } from "vscode-languageclient";

/** What each of those commands stands for now. They last as long as the extension's process. */
const meanings = new Map<string, vscode.Command>();

export const provideCodeLenses: Middleware["provideCodeLenses"] = async (document, token, next) => {
  const lenses = await next(document, token);
  for (const [position, lens] of (lenses ?? []).entries()) {
    if (lens.command) {
      const id = `_${lens.command.command} ${document.uri} ${position}`;
      if (!meanings.has(id)) {
        vscode.commands.registerCommand(id, () => {
          const meant = meanings.get(id);
          return meant && vscode.commands.executeCommand(meant.command, ...(meant.arguments ?? []));
        });
      }
      meanings.set(id, lens.command);
      lens.command = { title: lens.command.title, command: id };
    }
  }
  return lenses;
};
