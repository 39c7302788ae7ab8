package com.intellij.openapi.projectRoots;

public interface Sdk {
  String getHomePath();
}
