package com.intellij.platform.lsp.api;

import com.intellij.openapi.project.Project;

public interface LspServer {
  Project getProject();
}
