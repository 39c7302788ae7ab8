import java.io.InputStream;
import java.io.OutputStream;
import java.util.HashMap;
import java.util.concurrent.CompletableFuture;
import org.eclipse.lsp4j.jsonrpc.Endpoint;
import org.eclipse.lsp4j.jsonrpc.MessageIssueHandler;
import org.eclipse.lsp4j.jsonrpc.RemoteEndpoint;
import org.eclipse.lsp4j.jsonrpc.json.MessageJsonHandler;
import org.eclipse.lsp4j.jsonrpc.json.StreamMessageConsumer;
import org.eclipse.lsp4j.jsonrpc.json.StreamMessageProducer;
import org.eclipse.lsp4j.jsonrpc.services.ServiceEndpoints;
import org.eclipse.lsp4j.jsonrpc.validation.ReflectiveMessageValidator;
import org.eclipse.lsp4j.services.LanguageClient;
import org.eclipse.lsp4j.services.LanguageServer;

/**
 * An LSP4J client of the server that the arguments start, driven by a test on standard input. Each
 * message is parsed into LSP4J's types, validated, and written anew from them, so a test sees only
 * what LSP4J understood. A message that it rejects ends the process.
 */
public final class Relay implements Endpoint {
  private final MessageJsonHandler json;
  private final RemoteEndpoint remote;
  private Relay other;

  public static void main(String[] command) throws Exception {
    Process process = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    Relay test = new Relay(System.out);
    Relay server = new Relay(process.getOutputStream());
    test.other = server;
    server.other = test;
    Thread.ofPlatform().daemon().start(() -> test.listen(System.in));
    server.listen(process.getInputStream());
    System.exit(process.waitFor());
  }

  private Relay(OutputStream out) {
    var methods = new HashMap<>(ServiceEndpoints.getSupportedMethods(LanguageServer.class));
    methods.putAll(ServiceEndpoints.getSupportedMethods(LanguageClient.class));
    json = new MessageJsonHandler(methods);
    remote = new RemoteEndpoint(new StreamMessageConsumer(out, json), this);
    json.setMethodProvider(remote);
  }

  private void listen(InputStream in) {
    MessageIssueHandler reject =
        (message, issues) -> {
          System.err.println("LSP4J rejects " + message + ": " + issues);
          System.exit(3);
        };
    new StreamMessageProducer(in, json, reject).listen(new ReflectiveMessageValidator(remote));
  }

  @Override
  public CompletableFuture<?> request(String method, Object parameter) {
    return other.remote.request(method, parameter);
  }

  @Override
  public void notify(String method, Object parameter) {
    other.remote.notify(method, parameter);
  }
}
