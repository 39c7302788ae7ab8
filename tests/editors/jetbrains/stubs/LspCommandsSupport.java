package com.intellij.platform.lsp.api.customization;

import com.intellij.openapi.vfs.VirtualFile;
import com.intellij.platform.lsp.api.LspServer;
import org.eclipse.lsp4j.Command;

public class LspCommandsSupport extends LspCommandsCustomizer {
  public void executeCommand(LspServer server, VirtualFile contextFile, Command command) {
    System.out.println("sent\t" + command.getCommand());
  }
}
