package com.intellij.execution.process;

import com.intellij.execution.ExecutionException;
import com.intellij.execution.configurations.GeneralCommandLine;
import com.intellij.execution.util.ExecUtil;

public class OSProcessHandler extends ProcessHandler {
  public final ProcessOutput output;

  public OSProcessHandler(GeneralCommandLine line) throws ExecutionException {
    output = ExecUtil.execAndGetOutput(line);
  }

  protected void destroyProcessImpl() {}

  protected void detachProcessImpl() {}

  public boolean detachIsDefault() {
    return false;
  }

  public java.io.OutputStream getProcessInput() {
    return null;
  }
}
