package com.intellij.openapi.fileEditor.impl;

import com.intellij.openapi.project.Project;

public final class HTMLEditorProvider {
  public static void openEditor(Project project, String title, String html) {
    System.out.println("page\t" + html.replace("\n", " "));
  }
}
