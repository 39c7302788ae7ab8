import re
from collections.abc import AsyncIterator

import flow_lsp
from flow_lsp import flow
from flow_lsp.language.functions import FUNCTIONS
from flow_lsp.language.stages import STAGES
from flow_lsp.language.words import KEYWORDS


def test_it_has_every_word_and_fits_a_prompt():
    rows = [*KEYWORDS.values(), *STAGES.values(), *FUNCTIONS.values()]
    assert [row.name for row in rows if f"`{row.signature}`" not in flow.REFERENCE] == []
    assert len(flow.REFERENCE) < 13_000


async def test_its_examples_check_clean_and_run():
    registry = flow_lsp.ActionRegistry()

    @registry.action(output="hits")
    async def search(query: str) -> AsyncIterator[dict]:
        yield {"url": "a", "score": 1}
        yield {"url": "b", "score": 2}

    @registry.action(output="text")
    async def fetch(url: str) -> str:
        return f"page {url}"

    sources = re.findall(r"```flow\n(.*?)```", flow.REFERENCE, re.DOTALL)
    digest, careful = (flow.register(source, registry) for source in sources)
    assert digest.diagnostics == careful.diagnostics == []
    result = await digest.main.invoke(question="?")
    assert (sorted(result["pages"]), result["best"]) == (["page a", "page b"], "b")
    assert await careful.main.invoke(url="a") == {"words": 2}
