"""A real server on a scripted model: scripted_server.py FOLDER OPTIONS_JSON.

A request names its script with the word `script_NAME`. FOLDER/NAME.json lists the model's outputs, one for each
attempt, and the last one repeats. In an output, PAUSE waits until FOLDER/NAME.go exists and each of FAULTS raises.
SLOW_COUNT in a request holds up the count of its tokens in the same way, and SURE gives its calls a confidence.
"""

import json
import re
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

from rawcall import Emulator, ScriptedBackend, ToolCall
from rawcall.backends.cancelling import current_cancel
from rawcall.backends.protocol import Finish, Piece
from rawcall.errors import Cancelled, ContextOverflowError, EngineError, EngineTimeoutError
from rawcall.reply import Reply
from rawcall.server.process import serve
from rawcall.server.settings import ServerSettings

PAUSE = "⏸"
SLOW_COUNT = "⏳"
SURE = "🎯"
EVALUATED_TOKENS = 5
FAULTS = {"⚡": EngineError, "⌛": EngineTimeoutError, "📏": ContextOverflowError, "🐛": ZeroDivisionError}


class FolderBackend(ScriptedBackend):
    def __init__(self, folder, concurrent, most_turns):
        super().__init__(self.next_output, context_size=8192)
        self.abilities = replace(self.abilities, concurrent=concurrent, most_turns=most_turns)
        self.folder = folder
        self.attempts = Counter()

    def script_of(self, prompt):
        return self.folder / re.findall(r"script_(\w+)", prompt)[-1]

    def count_tokens(self, text):
        while SLOW_COUNT in text and not self.script_of(text).with_suffix(".go").exists():
            if current_cancel().wait(0.05):
                self.script_of(text).with_suffix(".cancelled").touch()
                raise Cancelled("the count was cancelled")
        return super().count_tokens(text)

    def next_output(self, job):
        script = self.script_of(job.prompt)
        script.with_suffix(".prompt").write_text(job.prompt, "utf-8")
        script.with_suffix(".sampling").write_text(json.dumps([job.temperature, job.top_p, job.seed, job.max_tokens]))
        outputs = json.loads(script.with_suffix(".json").read_bytes())
        self.attempts[script] += 1
        return outputs[min(self.attempts[script], len(outputs)) - 1]

    def generate(self, job):
        for item in super().generate(job):
            if isinstance(item, Finish):
                yield replace(item, evaluated_tokens=EVALUATED_TOKENS)
                continue
            for text in re.split(f"([{PAUSE}{''.join(FAULTS)}])", item.text):
                if text in FAULTS:
                    raise FAULTS[text]("a scripted fault")
                if text == PAUSE:
                    self.pause(job)
                elif text:
                    yield Piece(text)

    def pause(self, job):
        while not self.script_of(job.prompt).with_suffix(".go").exists():
            if job.cancel.wait(0.1):
                raise Cancelled("the turn was cancelled")


class SureStream:
    """Stands in for a model with probabilities."""

    def __init__(self, stream):
        self.stream = stream

    def __getattr__(self, name):
        return getattr(self.stream, name)

    async def __aiter__(self):
        async for event in self.stream:
            if isinstance(event, Reply):
                calls = tuple(replace(call, confidence=0.75) for call in event.tool_calls)
                event = replace(event, message=replace(event.message, tool_calls=calls))
            yield replace(event, confidence=0.75) if isinstance(event, ToolCall) else event


class FolderEmulator(Emulator):
    def stream(self, messages, **options):
        stream = super().stream(messages, **options)
        return SureStream(stream) if SURE in str(messages[0]["content"]) else stream


if __name__ == "__main__":
    options = json.loads(sys.argv[2])
    backend = FolderBackend(Path(sys.argv[1]), options.pop("concurrent", False), options.pop("most_turns", None))
    with FolderEmulator(backend, aids=False, trim_history=options.pop("trim_history", False)) as emulator:
        serve(emulator, ServerSettings(port=0, **options))
