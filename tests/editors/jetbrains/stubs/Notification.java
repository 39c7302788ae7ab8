package com.intellij.notification;

import com.intellij.openapi.project.Project;

public class Notification {
  private final String content;

  public Notification(String groupId, String content, NotificationType type) {
    this.content = content;
  }

  public void notify(Project project) {
    System.out.println("notification\t" + content);
  }
}
