"""A server of MCP's Streamable HTTP in the protocol of 2025-11-25, written from its text."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CHANGED = {"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}


class HttpServer:
    def __init__(self):
        self.tools = []
        self.calls = []
        """The name and the arguments of each call that ran."""
        self.on_call = {}
        """By tool, a function that gives the result, or an HTTP status."""
        self.pages = None
        """By cursor, a page's tools and the next cursor."""
        self.refusal = None
        self.sessions = 0
        self.session = None
        self.headers = []
        respond = self._respond

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["content-length"])))
                self.send(*respond(self.headers, request))

            def do_GET(self):
                self.send(405)

            def do_DELETE(self):
                self.send(404)

            def send(self, status, headers=None, body=""):
                self.send_response(status)
                for name, value in {**(headers or {}), "content-length": len(body)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *words):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._http.server_port}/mcp"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self._http.shutdown()
        self._http.server_close()

    def offer(self, name, schema=None, **fields):
        schema = {"type": "object", **(schema or {})}
        self.tools.append({"name": name, "inputSchema": schema, **fields})

    def _respond(self, headers, request):
        self.headers.append(headers)
        method, params = request["method"], request.get("params") or {}
        if self.refusal:
            return (self.refusal,)
        if method == "initialize":
            self.sessions += 1
            self.session = str(self.sessions)
            result = {
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {"listChanged": True}},
                "serverInfo": {"name": "mock", "version": "1"},
            }
            return _events(request, result, {"mcp-session-id": self.session})
        if "mcp-session-id" not in headers:
            return (400,)
        if headers["mcp-session-id"] != self.session:
            return (404,)
        if "id" not in request:
            return (202,)
        if method == "tools/list":
            tools, cursor = self.pages[params.get("cursor")] if self.pages else (self.tools, None)
            more = {} if cursor is None else {"nextCursor": cursor}
            return _events(request, {"tools": tools, **more})
        before = json.dumps(self.tools)
        result = self.on_call.get(params["name"], dict)() or {}
        if isinstance(result, int):
            return (result,)
        self.calls.append((params["name"], params.get("arguments")))
        notes = [CHANGED] if json.dumps(self.tools) != before else []
        return _events(request, {"content": [], **result}, notes=notes)


def _events(request, result, headers=None, notes=()):
    messages = [*notes, {"jsonrpc": "2.0", "id": request["id"], "result": result}]
    body = "".join(f"event: message\ndata: {json.dumps(each)}\n\n" for each in messages)
    return 200, {"content-type": "text/event-stream", **(headers or {})}, body
