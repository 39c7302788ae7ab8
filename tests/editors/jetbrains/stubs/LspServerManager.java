package com.intellij.platform.lsp.api;

import com.intellij.openapi.project.Project;
import java.util.ArrayList;
import java.util.Collection;

public interface LspServerManager {
  Collection<LspServer> RUNNING = new ArrayList<>();

  static LspServerManager getInstance(Project project) {
    return provider -> System.out.println("restarted\t" + provider.getName());
  }

  default Collection<LspServer> getServersForProvider(Class<? extends LspServerSupportProvider> provider) {
    return RUNNING;
  }

  void stopAndRestartIfNeeded(Class<? extends LspServerSupportProvider> provider);
}
