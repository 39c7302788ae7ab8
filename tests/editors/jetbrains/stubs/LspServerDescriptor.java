package com.intellij.platform.lsp.api;

import com.intellij.execution.ExecutionException;
import com.intellij.execution.configurations.GeneralCommandLine;
import com.intellij.openapi.project.Project;
import com.intellij.openapi.vfs.VirtualFile;
import com.intellij.platform.lsp.api.customization.LspCustomization;

public abstract class LspServerDescriptor {
  private final Project project;

  protected LspServerDescriptor(Project project) {
    this.project = project;
  }

  public final Project getProject() {
    return project;
  }

  public abstract boolean isSupportedFile(VirtualFile file);

  public abstract GeneralCommandLine createCommandLine() throws ExecutionException;

  public abstract LspCustomization getLspCustomization();
}
