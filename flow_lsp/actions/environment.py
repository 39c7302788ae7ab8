"""`env_get`, and the variables that a spawned program starts with."""

import os

from flow_lsp.actions.context import ActionContext
from flow_lsp.actions.options import Options
from flow_lsp.actions.permissions import Permissions, refusal
from flow_lsp.base.status import invalid
from flow_lsp.base.wording import quoted
from flow_lsp.runtime.api.values import deep_normalize

_ESSENTIALS = frozenset({"PATH", "HOME", "LANG", "LC_ALL", "LC_CTYPE", "TMPDIR", "TZ"})


async def env_get(call: ActionContext) -> None:
    given = deep_normalize(await call.required("names"))
    await call.options(Options)
    names = given if isinstance(given, list) else [given]
    for name in names:
        if not isinstance(name, str):
            raise invalid("`names` must be one name or a list of names")
        if name not in call.permissions.allow_env:
            raise refusal(f"the environment variable {quoted(name)} is not allowed", "allow_env")
    await call.finish("values", {name: os.environ[name] for name in names if name in os.environ})
    await call.finish("missing", [name for name in names if name not in os.environ])


def inherited(permissions: Permissions) -> dict[str, str]:
    if permissions.inherit_environment:
        return dict(os.environ)
    names = _ESSENTIALS | permissions.allow_env
    return {name: value for name, value in os.environ.items() if name in names}
