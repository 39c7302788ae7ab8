package com.intellij.openapi.actionSystem;

public final class Presentation {
  public boolean isShown;

  public void setEnabledAndVisible(boolean shown) {
    isShown = shown;
  }
}
