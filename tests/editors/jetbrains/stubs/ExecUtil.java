package com.intellij.execution.util;

import com.intellij.execution.ExecutionException;
import com.intellij.execution.configurations.GeneralCommandLine;
import com.intellij.execution.process.ProcessOutput;
import java.io.IOException;

public final class ExecUtil {
  public static ProcessOutput execAndGetOutput(GeneralCommandLine line) throws ExecutionException {
    return outputOf(line.createProcess());
  }

  public static ProcessOutput outputOf(Process process) throws ExecutionException {
    try {
      String out = new String(process.getInputStream().readAllBytes());
      return new ProcessOutput(
          out, new String(process.getErrorStream().readAllBytes()), process.waitFor());
    } catch (IOException | InterruptedException failure) {
      throw new ExecutionException(failure.getMessage());
    }
  }
}
