package com.intellij.platform.lsp.api;

import com.intellij.openapi.project.Project;

public interface LspServerManager {
  static LspServerManager getInstance(Project project) {
    return provider -> System.out.println("restarted\t" + provider.getName());
  }

  void stopAndRestartIfNeeded(Class<? extends LspServerSupportProvider> provider);
}
