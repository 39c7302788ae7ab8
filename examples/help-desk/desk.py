"""A ferry company's help desk. `python desk.py` opens it, and `--check` tries it offline."""

import argparse
import asyncio
import re
import sys
from pathlib import Path

from clerk import clerk, trip_in
from islands import registry

from flow_lsp import RunOptions, StatusException, flow, llm, ui
from flow_lsp.chat import Chat

HERE = Path(__file__).parent
QUESTIONS = {
    "When does the last ferry leave for Heron Island?": "21:40",
    "Compare the fares to all the islands": "| Gannet Rock | 70 min | 21.00 EUR |",
    "Book three seats for Friday": "3 to Heron Island",
    "Find a campsite with showers near the harbour": "Lighthouse Field",
    "Plan a day out on Sunday": "**Heron Island**, then **Otter Holm**",
}
"""Each with something that its answer must hold."""
PRICES = {"scripted": flow.Price(input=3, output=15)}

clerk(delay=0.02).register(registry)
llm.register_model_steps(registry)
flow.load(HERE / "common.flow").register_all(registry)
FLOWS = {
    name: flow.load(HERE / f"{name}.flow").register_all(registry)[name]
    for name in ("book", "compare", "camp", "plan", "ask")
}


def pick(message: str, state: dict) -> flow.FlowPlan:
    """The first flow whose name is in the message, or else `ask`.

    While a booking is pending, a message that only gives its island, day or seats goes on with it.
    """
    named = next((plan for name, plan in FLOWS.items() if name in message.lower()), None)
    is_question = re.search(r"\?|\b(when|times?|fares?|cost|price|much)\b", message, re.IGNORECASE)
    is_answer = "pending" in state and trip_in(message) and not is_question
    return named or FLOWS["book" if is_answer else "ask"]


def open_desk(database: str | Path | None = None) -> Chat:
    return Chat(pick, database, registry=registry, run_options=RunOptions(prices=PRICES))


async def check() -> int:
    """Ask the five questions in one conversation, and approve the booking."""
    options, wrong = RunOptions(prices=PRICES, approver=lambda request: True), 0
    with open_desk() as chat:
        conversation = chat.create()
        for question, wanted in QUESTIONS.items():
            turn = await conversation.send(question, run_options=options)
            print(f"> {question}\n{turn.reply or turn.status}\n")
            wrong += wanted not in turn.reply
        usage, right = conversation.usage, len(QUESTIONS) - wrong
    print(f"{right} of {len(QUESTIONS)} answers are right: {usage.tokens} tokens, ${usage.cost}")
    return 1 if wrong else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="answer the five questions, and exit")
    parser.add_argument("--database", default=HERE / ".flow-lsp" / "conversations.db")
    parser.add_argument("--port", type=int, default=8750)
    parser.add_argument("--no-open", action="store_true", help="only print the page's address")
    options = parser.parse_args()
    if options.check:
        return asyncio.run(check())
    try:
        with open_desk(options.database) as chat:
            where = {"port": options.port, "open_browser": not options.no_open}
            ui.serve(chat, title="Help desk", suggestions=QUESTIONS, **where)
    except StatusException as error:
        print(error.status.message, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
