package com.intellij.openapi.ui;

import com.intellij.openapi.project.Project;
import javax.swing.Icon;

public final class Messages {
  private static int asked;

  /** The answers are given with `|` between them. */
  public static String showInputDialog(
      Project project, String message, String title, Icon icon, String initial, Object validator) {
    System.out.println("asked\t" + message.replace('\n', ' '));
    return System.getProperty("answer").split("\\|", -1)[asked++];
  }

  public static String showPasswordDialog(Project project, String message, String title, Icon icon) {
    return showInputDialog(project, message, title, icon, null, null);
  }

  public static String showEditableChooseDialog(
      String message, String title, Icon icon, String[] values, String initial, Object validator) {
    System.out.println("asked\t" + String.join(" ", values));
    return System.getProperty("choice");
  }
}
