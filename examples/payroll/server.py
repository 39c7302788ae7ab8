"""A FastAPI application that mounts the payroll, for a clerk and a manager."""

import hmac
import os
from pathlib import Path

from bank import registry
from fastapi import FastAPI, Request
from fastapi.responses import FileResponse

from flow_lsp import flow, http

HERE = Path(__file__).parent
CALLERS = {
    os.environ["CLERK_TOKEN"]: http.Caller("clerk"),
    os.environ["MANAGER_TOKEN"]: http.Caller("manager", may_approve=True, may_see_all=True),
}


async def authorize(request: Request) -> http.Caller | None:
    shown = request.headers.get("authorization", "").encode()
    for token, caller in CALLERS.items():
        if hmac.compare_digest(shown, f"Bearer {token}".encode()):
            return caller
    return None


flows = http.app(
    flow.load(HERE / "payroll.flow").register_all(registry),
    store=flow.Store("runs.db"),
    authorize=authorize,
)
app = FastAPI(lifespan=flows.lifespan)
app.mount("/api", flows)


@app.get("/")
async def page() -> FileResponse:
    return FileResponse(HERE / "index.html")
