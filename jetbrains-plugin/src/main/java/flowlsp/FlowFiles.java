package flowlsp;

import com.intellij.openapi.vfs.VfsUtilCore;
import com.intellij.openapi.vfs.VirtualFile;
import java.io.IOException;
import java.util.regex.Pattern;

/** Which files the server is for. */
final class FlowFiles {
  // `*.js.flow` and its like belong to JavaScript's type checker.
  private static final Pattern FLOW = Pattern.compile("(?!.*\\.([cm]?jsx?|json)\\.flow$).*\\.flow");
  private static final Pattern HOST = Pattern.compile(".*\\.(py|[cm]?[jt]s|[jt]sx|md|markdown)");
  private static final Pattern SIGN_OF_A_FLOW =
      Pattern.compile(
          "(^|[\"'`])[ \\t]*(flow|struct)( \\S{1,200})? ?\\{+(\\s|\\\\n|in |out )"
              + "|language ?= ?flow|[\\s=(]flow`",
          Pattern.CASE_INSENSITIVE | Pattern.MULTILINE);
  private static final Pattern SIGN_OF_ACTIONS =
      Pattern.compile(
          "^[ \\t]*(from|import) (flow_lsp|a11)\\b|\\bAction(Registry|Schema)\\b"
              + "|^[ \\t]*@(?!admin\\.)[\\w.]+\\.action\\b",
          Pattern.MULTILINE);
  private static final int MAX_BYTES = 16 << 20;

  private FlowFiles() {}

  /** By name alone, since the platform keeps the answer. */
  static boolean isServed(VirtualFile file) {
    return isFlow(file) || HOST.matcher(file.getName()).matches();
  }

  /** Whether a file is worth starting the server for. The server makes the exact decision. */
  static boolean isWanted(VirtualFile file) {
    return mayHoldFlow(file) || file.getName().endsWith(".py") && has(file, SIGN_OF_ACTIONS);
  }

  static boolean mayHoldFlow(VirtualFile file) {
    return isFlow(file) || isServed(file) && has(file, SIGN_OF_A_FLOW);
  }

  private static boolean has(VirtualFile file, Pattern sign) {
    try {
      return file.getLength() <= MAX_BYTES && sign.matcher(VfsUtilCore.loadText(file)).find();
    } catch (IOException unreadable) {
      return false;
    }
  }

  static boolean isFlow(VirtualFile file) {
    return FLOW.matcher(file.getName()).matches();
  }
}
