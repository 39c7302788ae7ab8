"""Fills a folder with 2,000 documents, and pretends to be an unreliable store for them."""

import argparse
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from zlib import crc32

DOCUMENTS = 2000
requests: Counter[str] = Counter()


class Store(BaseHTTPRequestHandler):
    """About a fifth of the documents fail once or twice. An empty one is always refused."""

    def do_PUT(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        requests[self.path] += 1
        attempt, luck = requests[self.path], crc32(self.path.encode()) % 15
        if not body:
            self.answer(422, "the document is empty")
        elif b"poison" in body or (luck == 0 and attempt <= 2):
            self.answer(503, "the store is down")
        elif luck == 1 and attempt == 1:
            self.answer(429, "slow down")
        elif luck == 2 and attempt == 1:
            self.close_connection = True
        else:
            self.answer(200, f"{crc32(body):08x}")

    def answer(self, status: int, text: str) -> None:
        self.send_response_only(status)
        self.end_headers()
        self.wfile.write(text.encode())


class Server(HTTPServer):
    request_queue_size = 64


def write_documents(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    bad = {404: "", 1313: "poison", 1999: ""}
    for number in range(DOCUMENTS):
        (folder / f"{number:04}.txt").write_text(bad.get(number, f"Document {number}.\n"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--port", type=int, default=8760)
    options = parser.parse_args()
    write_documents(options.folder)
    with Server(("127.0.0.1", options.port), Store) as server, suppress(KeyboardInterrupt):
        print(f"Listening on port {server.server_port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
