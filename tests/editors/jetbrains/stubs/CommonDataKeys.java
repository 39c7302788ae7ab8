package com.intellij.openapi.actionSystem;

public enum CommonDataKeys {
  VIRTUAL_FILE
}
