package com.intellij.platform.lsp.api;

import com.intellij.openapi.project.Project;
import com.intellij.openapi.vfs.VirtualFile;
import java.util.concurrent.CompletableFuture;
import kotlin.jvm.functions.Function1;
import org.eclipse.lsp4j.TextDocumentIdentifier;
import org.eclipse.lsp4j.services.LanguageServer;

public interface LspServer {
  Project getProject();

  TextDocumentIdentifier getDocumentIdentifier(VirtualFile file);

  <T> T sendRequestSync(int timeoutMs, Function1<LanguageServer, CompletableFuture<T>> sender);
}
