package com.intellij.execution.process;

import com.intellij.execution.ExecutionException;
import com.intellij.execution.util.ExecUtil;
import java.nio.charset.Charset;

public class OSProcessHandler extends ProcessHandler {
  public final ProcessOutput output;

  public OSProcessHandler(Process process, String shown, Charset charset) throws ExecutionException {
    System.out.println("shown\t" + shown);
    output = ExecUtil.outputOf(process);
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
