package com.intellij.openapi.roots;

import com.intellij.openapi.project.Project;
import com.intellij.openapi.projectRoots.Sdk;

public class ProjectRootManager {
  public static ProjectRootManager getInstance(Project project) {
    return new ProjectRootManager();
  }

  public Sdk getProjectSdk() {
    String python = System.getProperty("interpreter");
    return python == null ? null : () -> python;
  }
}
