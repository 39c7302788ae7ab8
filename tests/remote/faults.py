"""A numbered stream that a fault interrupts."""

from flow_lsp import RunOptions, flow

COUNTS = flow.loads("""flow counts {
  in  journal: string
  out numbers: any stream
  out code:    string
  step = try call tick(journal: journal)
  step.numbers -> numbers
  (status step).code -> code
}""").main


async def interrupt(session, journal, fault):
    """`fault` is given the process that writes. The stream must be whole up to a caught failure."""
    numbers, options = [], RunOptions(peer=session)
    async with COUNTS.start(journal=str(journal), run_options=options, timeout=60) as run:
        async for writer, number in run["numbers"]:
            numbers.append(number)
            if number == 20:
                await fault(writer)
        assert await run["code"].consume() == "UNAVAILABLE"
    assert numbers == list(range(len(numbers))) and len(numbers) > 20


def entries(journal):
    return journal.read_text().split()
