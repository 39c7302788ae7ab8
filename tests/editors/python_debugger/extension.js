// Like Python Debugger, it serves an `attach` with `connect` by connecting to the real debugpy.
const vscode = require("vscode");

exports.activate = () =>
  vscode.debug.registerDebugAdapterDescriptorFactory("debugpy", {
    createDebugAdapterDescriptor: ({ configuration: { connect } }) =>
      new vscode.DebugAdapterServer(connect.port, connect.host),
  });
