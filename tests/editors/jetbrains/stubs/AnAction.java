package com.intellij.openapi.actionSystem;

public abstract class AnAction {
  public abstract ActionUpdateThread getActionUpdateThread();

  public abstract void update(AnActionEvent event);

  public abstract void actionPerformed(AnActionEvent event);
}
