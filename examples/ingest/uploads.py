"""The one action of `ingest.flow`. It makes a single attempt, and the flow does the rest."""

from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote

from flow_lsp import ActionRegistry, Status, StatusCode

registry = ActionRegistry()

CODES = {422: StatusCode.INVALID_ARGUMENT, 429: StatusCode.RESOURCE_EXHAUSTED}


@registry.action(concurrency=8, rate="1000/s")
def upload(path: str, port: int) -> str:
    """Stores a file in the service, and gives its receipt."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
        connection.request("PUT", "/" + quote(Path(path).name), Path(path).read_bytes())
        response = connection.getresponse()
        answer = response.read().decode()
    if response.status != 200:
        raise Status(CODES.get(response.status, StatusCode.UNAVAILABLE), answer).to_exception()
    return answer
