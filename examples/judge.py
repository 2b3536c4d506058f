"""A judge reviews each answer, and the model answers again when it is corrected.

python examples/judge.py [MODEL [JUDGE_MODEL]]
"""

import sys

from rawcall import Agent, Emulator
from rawcall.agent import Judge, RetriesExhaustedError


def main(emulator: Emulator, reviewer: Emulator | None = None) -> None:
    agent = Agent(emulator, instructions="Answer with one word only.", judge=Judge(reviewer or emulator))
    try:
        result = agent.run("What is the capital of Austria?")
    except RetriesExhaustedError as error:
        attempts, outcome = error.attempts, "No answer was accepted."
    else:
        attempts, outcome = result.attempts, f"Accepted: {result.text}\n  {result.verdict}"
    for attempt in attempts:
        print(f"Sent back: {attempt.message.text}\n  {attempt.correction.verdict or attempt.correction.text}")
    print(outcome)


if __name__ == "__main__":
    with Emulator(*sys.argv[1:2]) as emulator:
        main(emulator, Emulator(sys.argv[2]) if sys.argv[2:] else None)
