from pydantic import BaseModel

from flow_lsp import ActionPortSchema, ActionSchema


class Hit(BaseModel):
    title: str
    url: str
    score: float


SEARCH = ActionSchema(
    name="web-search",
    description="Search the web.",
    inputs={"query": ActionPortSchema("query", "text/plain", unary=True, required=True)},
    outputs={
        "hits": ActionPortSchema(
            "hits", "application/json", typeinfo=Hit, description="Pages, the best first."
        ),
        "total": ActionPortSchema("total", int, unary=True),
    },
)
