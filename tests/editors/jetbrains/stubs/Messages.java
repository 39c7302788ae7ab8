package com.intellij.openapi.ui;

import com.intellij.openapi.project.Project;
import javax.swing.Icon;

public final class Messages {
  public static String showInputDialog(Project project, String message, String title, Icon icon) {
    System.out.println("asked\t" + message);
    return System.getProperty("answer");
  }

  public static String showEditableChooseDialog(
      String message, String title, Icon icon, String[] values, String initial, Object validator) {
    System.out.println("asked\t" + String.join(" ", values));
    return System.getProperty("choice");
  }
}
