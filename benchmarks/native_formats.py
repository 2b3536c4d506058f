"""Whether rawcall speaks to each chat template of a folder in its own format. Exits with 1 under the target.

python benchmarks/native_formats.py llama.cpp/models/templates [--verbose]

No weights take part. The right prompt is the template's own rendering of the conversation, and what the model writes
is the template's own rendering of a past reply.
"""

import argparse
import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from functools import partial
from os.path import commonprefix
from pathlib import Path
from typing import Any

from native_player import Player, traits_of

from rawcall import Emulator, Reply
from rawcall.errors import RawcallError, RequestError
from rawcall_templates.layouts import find_layout
from rawcall_templates.native.learning import lists_tools

Json = dict[str, Any]
Calls = Sequence[tuple[str, Json]]

TARGET = 0.95
STOP = {
    "type": "object",
    "properties": {"at": {"type": "string"}, "nights": {"type": "integer"}},
    "additionalProperties": False,
}
PROPERTIES = {
    "town": {"type": "string", "description": "Where."},
    "days": {"type": "integer", "description": "How many."},
    "hourly": {"type": "boolean", "description": "How often."},
    "height": {"type": "number", "description": "How high."},
    "stops": {"type": "array", "items": STOP, "description": "On the way."},
    "base": {**STOP, "description": "From where."},
    "units": {"type": "array", "items": {"type": "string"}, "description": "Of what."},
}
FUNCTIONS = {
    "forecast": ("The sky.", {"type": "object", "properties": PROPERTIES, "required": ["town"]}),
    "wall_clock": ("The time.", {"type": "object", "properties": {}, "required": []}),
}
TOOLS = [
    {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}
    for name, (description, parameters) in FUNCTIONS.items()
]
ARGUMENTS = {"days": 3, "town": "Port Louis", "units": ["mm", "km/h"]}
CALL = [("forecast", ARGUMENTS)]
NESTED = {"base": {"at": "Oslo", "nights": 0}, "stops": [{"at": "Bath", "nights": 2}, {"at": "Ely"}]}
# Each with the last words that it spells. The target is set for the first.
REPLIES: dict[str, tuple[Calls, str]] = {
    "call": (CALL, "km/h"),
    "no arguments": ([("wall_clock", {})], "wall_clock"),
    "scalars": ([("forecast", {"days": -2, "height": 1.5, "hourly": False, "town": "90210"})], "90210"),
    "nested values": ([("forecast", {**NESTED, "town": "Port Louis", "units": []})], "Port Louis"),
    "awkward text": ([("forecast", {"town": 'Łódź, "old" <b> & {x}\n  C:\\new) it\'s Port Louis'})], "Port Louis"),
    "two calls": ([("forecast", {"town": "Oslo"}), *CALL], "km/h"),
}
OF_THE_TARGET = ("prompt", "call, parsed", "call, grammar", "answer")

IDS = ("abcDEF123", "ghiJKL456")
SYSTEM, QUESTION = {"role": "system", "content": "Be brief."}, {"role": "user", "content": "Will it rain?"}
RESULT = {"role": "tool", "tool_call_id": IDS[0], "name": "forecast", "content": '{"sky": "Drizzle"}'}
THOUGHT = dict.fromkeys(("reasoning_content", "reasoning", "thinking"), "Hmm.")
# The tokens that end generation, which an engine does not send.
END = re.compile(r"</s>|<\|(call|return|calls|im_end|eo[tm]_id|eot|tool_response|END_OF_TURN_TOKEN)\|?>")


def asking(calls: Calls, as_text: bool, **fields: Any) -> Json:
    spell = json.dumps if as_text else dict
    spelled = [
        {"id": call_id, "type": "function", "function": {"name": name, "arguments": spell(arguments)}}
        for call_id, (name, arguments) in zip(IDS, calls, strict=False)
    ]
    return {"role": "assistant", "content": "", "reasoning_content": "", "tool_calls": spelled, **fields}


class Template:
    """What one template writes by itself, with thinking on, and what rawcall makes of the same."""

    def __init__(self, source: str) -> None:
        self.traits = traits_of(source)
        self._layout = find_layout("gguf", self.traits)
        # rawcall's own trial counts too, so that a template which fails on these tools is not left out.
        self.lists_tools = "The sky." in self.rendered(QUESTION) or lists_tools(self._layout.template)
        self._writes_calls = "Port Louis" in self.rendered(QUESTION, CALL, RESULT)

    def rendered(self, *messages: Json | Calls, prompt: bool = True, **fields: Any) -> str:
        """Calls are given in the first shape that the template accepts."""
        for as_text in (False, True):
            given = [item if isinstance(item, dict) else asking(item, as_text, **fields) for item in messages]
            functions = json.dumps([tool["function"] for tool in TOOLS])
            values = {"tools": deepcopy(TOOLS), "functions": functions, **self._layout.thinking.on}
            try:
                return self._layout.template.render(deepcopy(given), prompt, **values)
            except RequestError:
                continue
        return ""

    def checks(self) -> Iterator[tuple[str, Callable[[], None]]]:
        """Those that apply to this template. Each raises if it fails."""
        yield "prompt", self._check_prompt
        yield "system text", partial(self._check_prompt, SYSTEM)
        if self._writes_calls and "Hmm." in self.rendered(QUESTION, CALL, RESULT, **THOUGHT):
            yield "past reasoning", partial(self._check_prompt, **THOUGHT)
        yield "answer", self._check_answer
        for name, (calls, last_words) in REPLIES.items():
            if self._writes_calls:
                text = self._reply(calls, last_words, **THOUGHT)
            else:
                text = self._taught_call() if calls is CALL else ""
            if calls is CALL or text.count(calls[0][0]) >= len(calls) and last_words in text:
                yield f"{name}, parsed", partial(self._check_calls, text, calls, has_grammar=False)
                yield f"{name}, grammar", partial(self._check_calls, text, calls, has_grammar=True)

    def _complete(self, text: str, has_grammar: bool = False, messages: Sequence[Json] = (QUESTION,)) -> Reply:
        emulator = Emulator(Player(self.traits, text, has_grammar), thinking=True, max_retries=0)
        return emulator.complete(deepcopy(list(messages)), tools=TOOLS)

    def _prompt(self, *opening: Json, **fields: Any) -> str:
        return self._complete("Yes.", messages=[*opening, QUESTION, asking(CALL, True, **fields), RESULT]).trace.prompt

    def _check_prompt(self, *opening: Json, **fields: Any) -> None:
        prompt = self._prompt(*opening, **fields)
        if not self._writes_calls:
            parts = ("The sky.", "Port Louis", "Drizzle", *(message["content"] for message in opening))
            assert all(part in prompt for part in parts), f"a part is missing from {prompt!r}"
            return
        # A call's id and its empty content have more than one right form.
        right = [self.rendered(*opening, QUESTION, CALL, RESULT, content=empty, **fields) for empty in ("", None)]
        right.append(right[0].replace(IDS[0], "functions.forecast:0"))
        same = len(commonprefix([prompt, right[0]]))
        assert prompt in right, f"it has {prompt[same:][:80]!r} in place of {right[0][same:][:80]!r}"

    def _check_answer(self) -> None:
        text = self._reply({"role": "assistant", "content": "It will.", **THOUGHT}, "It will.")
        read = self._complete(text).message.text
        assert read == "It will.", f"{text!r} is read as {read!r}"

    def _check_calls(self, text: str, calls: Calls, has_grammar: bool) -> None:
        reply = self._complete(text, has_grammar)
        read = [(call.name, call.arguments) for call in reply.tool_calls], reply.message.text, reply.message.reasoning
        assert read == (calls, "", "Hmm." if "Hmm." in text else ""), f"{text!r} is read as {read!r}"

    def _taught_call(self) -> str:
        """Where a template writes no calls, the model can only have their spelling from its prompt."""
        found = re.search(r"(<[|\w]+>)[^<]*Port Louis[^<]*(<[/|]tool_call[|\w]*>)?", self._prompt())
        return found[0] if found else ""

    def _reply(self, message: Json | Calls, last_words: str, **fields: Any) -> str:
        """What the template adds to the prompt for this reply, up to a token that ends generation."""
        prompt = self.rendered(QUESTION).partition(QUESTION["content"])[2]
        whole = self.rendered(QUESTION, message, prompt=False, **fields).partition(QUESTION["content"])[2]
        last_tag = "<" + prompt.rpartition("<")[2]
        shared = re.sub(r"(<[^>]*|\w*(?<=\n\w))\Z", "", commonprefix([prompt, whole]))
        reply = whole.removeprefix(shared).removeprefix(last_tag if shared != prompt else "")
        if prompt.rstrip().endswith("<think>") and "</think>" not in reply:
            reply = "Hmm.\n</think>\n\n" + reply.lstrip().removeprefix("<think>").lstrip()
        end = END.search(reply, reply.find(last_words))
        return reply[: end.start()] if end else reply


def fault_of(check: Callable[[], None]) -> str:
    try:
        check()
    except (AssertionError, RawcallError) as error:
        return str(error) or type(error).__name__
    return ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="a folder of .jinja files")
    parser.add_argument("--verbose", action="store_true", help="print each fault")
    options = parser.parse_args()
    paths = sorted(options.folder.glob("*.jinja"))
    faults: dict[str, dict[str, str]] = {}
    for path in paths:
        try:
            template = Template(path.read_text("utf-8"))
        except RequestError as error:
            print(f"{path.stem} is refused: {error}")
            continue
        if template.lists_tools:
            faults[path.stem] = {name: fault_of(check) for name, check in template.checks()}
    if not faults:
        parser.error(f"{options.folder} has no .jinja file that lists tools")
    print(f"\n{len(faults)} of {len(paths)} templates list tools.\n")
    for check in dict.fromkeys(name for found in sorted(faults.values(), key=len, reverse=True) for name in found):
        tried = {name: found[check] for name, found in faults.items() if check in found}
        failed = {name: fault for name, fault in tried.items() if fault}
        print(f"{check:24}{len(tried) - len(failed):3} of {len(tried):<4}{' '.join(failed)}")
        for name, fault in failed.items() if options.verbose else ():
            print(f"    {name}: {fault}")
    passed = sum(not any(found[check] for check in OF_THE_TARGET) for found in faults.values())
    print(f"\nPrompt, call and answer: {passed} of {len(faults)}, or {passed / len(faults):.1%} (target: {TARGET:.0%})")
    print(f"Every check: {sum(not any(found.values()) for found in faults.values())} of {len(faults)}")
    return int(passed < TARGET * len(faults))


if __name__ == "__main__":
    sys.exit(main())
