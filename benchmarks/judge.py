"""Does a judge make answers better? Thirty short requests, each checked by a regular expression.

    python benchmarks/judge.py MODEL JUDGE_MODEL > outputs.jsonl

Decoding is greedy, so the first attempt is what the model would have answered without a judge.
"""

import json
import re
import sys
import time
from collections import Counter

from rawcall import Agent, Emulator
from rawcall.agent import RetriesExhaustedError

# Facts and sums must appear somewhere in the answer; a form must be the whole answer.
CASES = {
    "fact": [
        ("What is the capital of Australia?", r"canberra"),
        ("What is the capital of Turkey?", r"ankara"),
        ("Which planet is closest to the Sun?", r"mercury"),
        ("Who wrote Frankenstein?", r"shelley"),
        ("Which element has the symbol K?", r"potassium"),
        ("What is the currency of Poland?", r"z[lł]oty"),
        ("Which language is spoken most in Brazil?", r"portuguese"),
        ("In which year did the Berlin Wall fall?", r"1989"),
        ("Which river flows through Budapest?", r"danube"),
        ("What is the largest moon of Saturn?", r"titan"),
    ],
    "sum": [
        ("What is 17 + 26?", r"\b43\b"),
        ("What is 12 times 12?", r"\b144\b"),
        ("What is 91 - 38?", r"\b53\b"),
        ("What is 15% of 200?", r"\b30\b"),
        ("How many minutes are in three hours?", r"\b180\b"),
        ("I have 9 eggs and break 4. How many are whole?", r"\b(5|five)\b"),
        ("A pen costs 3 euros. What do 7 pens cost?", r"\b21\b"),
        ("How many legs do three spiders have in all?", r"\b24\b"),
        ("Which day comes two days after Friday?", r"sunday"),
        ("What is half of 86?", r"\b43\b"),
    ],
    "form": [
        ("What is the capital of Japan? Answer with one word only.", r"^tokyo\W*$"),
        ("Is ice hotter than steam? Answer only yes or no.", r"^no\W*$"),
        ("How many days are in a week? Answer with digits only.", r"^7\W*$"),
        ("Write the word river in capital letters, and nothing else.", r"^\W*(?-i:RIVER)\W*$"),
        ("What is the opposite of cold? Answer with one word only.", r"^(hot|warm)\W*$"),
        ("Sort 8, 2, 5 from low to high. Give only the numbers.", r"^\W*2\W+5\W+8\W*$"),
        ("Write 5 March 2021 as YYYY-MM-DD, and nothing else.", r"^2021-03-05\W*$"),
        ("Give the plural of mouse, and nothing else.", r"^\W*mice\W*$"),
        ("Is 'I hated it' positive or negative? Answer with one word only.", r"^negative\W*$"),
        ("Translate 'dog' into French. Give only the French word.", r"^\W*chien\W*$"),
    ],
}
_LONGEST = 48  # tokens


def judged(model: Emulator, judge: Emulator, request: str) -> tuple[list[str], list[str], str | None]:
    """The answers that were sent back, every verdict, and the answer that was given in the end."""
    try:
        result = Agent(model, judge=judge, max_retries=1, max_tokens=_LONGEST).run(request)
        attempts, verdicts, final = result.attempts, [repr(result.verdict)], result.text
    except RetriesExhaustedError as error:
        attempts, verdicts, final = error.attempts, [], None
    answers = [attempt.message.text for attempt in attempts]
    return answers, [*(repr(attempt.correction.verdict) for attempt in attempts), *verdicts], final


def mark(answer: str | None, pattern: str) -> str:
    return "no answer" if answer is None else "right" if re.search(pattern, answer.strip(), re.IGNORECASE) else "wrong"


def main(model_name: str, judge_name: str) -> None:
    tally: Counter[str] = Counter()
    with Emulator(model_name) as model, Emulator(judge_name) as judge:
        started = time.process_time()
        for kind, cases in CASES.items():
            for request, pattern in cases:
                answers, verdicts, final = judged(model, judge, request)
                before, after = mark([*answers, final][0], pattern), mark(final, pattern)
                tally[f"{kind}: {before} -> {after}"] += 1
                tally[f"first verdict on a {before} answer: {verdicts[0].partition('(')[0]}"] += 1
                row = {"request": request, "before": before, "after": after, "sent_back": answers, "final": final}
                print(json.dumps(row | {"verdicts": verdicts}, ensure_ascii=False), flush=True)
    for outcome, count in sorted(tally.items()):
        print(f"{count:3} {outcome}", file=sys.stderr)
    print(f"{time.process_time() - started:.0f} s of CPU", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
