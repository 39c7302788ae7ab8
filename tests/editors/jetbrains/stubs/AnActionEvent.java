package com.intellij.openapi.actionSystem;

import com.intellij.openapi.project.Project;
import com.intellij.openapi.vfs.VirtualFile;

public record AnActionEvent(Project getProject, VirtualFile file, Presentation getPresentation) {
  public VirtualFile getData(CommonDataKeys key) {
    return file;
  }
}
