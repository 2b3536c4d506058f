"""Plays whole chats, in which a model lives with its own earlier calls and answers, and counts the right turns.

python benchmarks/decisions/chats.py CHATS.jsonl [--model MODEL] [--no-aids]
python benchmarks/decisions/chats.py CHATS.jsonl --cases FILE    # writes each turn as a case with a faultless history

A chat has `id`, `tools` and `turns`. A turn has `kind`, `user`, `expected`, a result for each call in `results`, a good
`answer`, and in `content_has` what any answer from those results must hold.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rawcall import Emulator
from rawcall.evaluation.answers import Answer, AnsweredCall
from rawcall.evaluation.cases import Case
from rawcall.evaluation.verdicts import judge

Json = dict[str, Any]

_MOST_REPLIES, _MOST_TOKENS = 3, 128  # to one request, and of one reply


def cases_of(chat: Json) -> Iterator[Case]:
    messages: list[Json] = []
    for number, turn in enumerate(chat["turns"], 1):
        messages.append({"role": "user", "content": turn["user"]})
        fields = {"id": f"{chat['id']}-{number}", "kind": turn["kind"], "expected": turn["expected"]}
        yield (case := Case.model_validate({**fields, "messages": messages, "tools": chat["tools"]}))
        calls = [
            {"id": f"c{number}-{at}", "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
            for at, (name, given) in enumerate(case.calls)
        ]
        if calls:
            messages += [
                {"role": "assistant", "tool_calls": calls},
                *_result_messages([it["id"] for it in calls], turn["results"]),
            ]
        messages.append({"role": "assistant", "content": turn["answer"]})


def play(emulator: Emulator, chat: Json) -> Iterator[tuple[Case, Answer]]:
    """Each turn with all the calls that the model made for it, and its last words."""
    messages: list[Any] = []
    for case, turn in zip(cases_of(chat), chat["turns"], strict=True):
        messages.append(case.messages[-1])
        unused, made = list(zip(case.calls, turn["results"], strict=True)), []
        for _ in range(_MOST_REPLIES):
            reply = emulator.complete(messages, tools=chat["tools"], max_tokens=_MOST_TOKENS)
            results = [_take_result(unused, call.name) for call in reply.tool_calls]
            messages += [reply.message, *_result_messages([it.id for it in reply.tool_calls], results)]
            made += [AnsweredCall(name=call.name, arguments=dict(call.arguments)) for call in reply.tool_calls]
            if not reply.tool_calls:
                break
        yield case, Answer(content=reply.text, calls=made)


def _take_result(unused: list[Any], name: str) -> Any:
    found = next((it for it in unused if it[0][0] == name), None)
    return {"status": "ok"} if found is None else unused.pop(unused.index(found))[1]


def _result_messages(ids: Sequence[Any], results: Sequence[Any]) -> list[Json]:
    texts = (json.dumps(result, ensure_ascii=False) for result in results)
    return [{"role": "tool", "tool_call_id": it, "content": text} for it, text in zip(ids, texts, strict=True)]


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    cli.add_argument("chats", type=Path)
    cli.add_argument("--cases", type=Path)
    cli.add_argument("--model")
    cli.add_argument("--no-aids", action="store_true")
    given = cli.parse_args()
    chats = [json.loads(line) for line in given.chats.read_text("utf-8").splitlines()]
    if given.cases:
        cases = (case.model_dump_json() + "\n" for chat in chats for case in cases_of(chat))
        given.cases.write_text("".join(cases), "utf-8")
        return
    emulator, right, total = Emulator(given.model, aids=not given.no_aids), Counter[str](), Counter[str]()
    for chat in chats:
        for (case, answer), turn in zip(play(emulator, chat), chat["turns"], strict=True):
            is_right = judge(case, answer) is None
            total.update(["all turns", case.category])
            right.update(["all turns", case.category] * is_right)
            if is_right and turn["content_has"]:
                total["answers from a right lookup"] += 1
                right["answers from a right lookup"] += all(it in answer.content for it in turn["content_has"])
    print("\n".join(f"{kind}: {right[kind]} of {count}" for kind, count in total.items()))


if __name__ == "__main__":
    main()
