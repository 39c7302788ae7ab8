package com.intellij.execution;

import com.intellij.execution.process.OSProcessHandler;
import com.intellij.execution.process.ProcessHandler;
import com.intellij.openapi.project.Project;
import com.intellij.openapi.util.Computable;

public record RunContentExecutor(Project project, ProcessHandler process) {
  public RunContentExecutor withTitle(String title) {
    return this;
  }

  public RunContentExecutor withStop(Runnable stop, Computable<Boolean> isEnabled) {
    return this;
  }

  /** The stub's process has ended already. */
  public RunContentExecutor withAfterCompletion(Runnable after) {
    after.run();
    return this;
  }

  public void run() {
    var output = ((OSProcessHandler) process).output;
    (output.getStdout() + output.getStderr())
        .lines()
        .forEach(line -> System.out.println("console\t" + line));
  }
}
