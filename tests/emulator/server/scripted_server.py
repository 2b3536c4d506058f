"""A real server on a scripted model: scripted_server.py FOLDER OPTIONS_JSON.

A request names its script with the word `script_NAME`. FOLDER/NAME.json lists the model's outputs, one for each
attempt, and the last one repeats. In an output, PAUSE waits until FOLDER/NAME.go exists and each of FAULTS raises.
"""

import json
import re
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

from rawcall import Emulator, ScriptedBackend
from rawcall.backends.protocol import Piece
from rawcall.errors import Cancelled, ContextOverflowError, EngineError, EngineTimeoutError
from rawcall.server.process import serve
from rawcall.server.settings import ServerSettings

PAUSE = "⏸"
FAULTS = {"⚡": EngineError, "⌛": EngineTimeoutError, "📏": ContextOverflowError, "🐛": ZeroDivisionError}


class FolderBackend(ScriptedBackend):
    def __init__(self, folder, concurrent):
        super().__init__(self.next_output, context_size=8192)
        self.abilities = replace(self.abilities, concurrent=concurrent)
        self.folder = folder
        self.attempts = Counter()

    def script_of(self, job):
        return self.folder / re.findall(r"script_(\w+)", job.prompt)[-1]

    def next_output(self, job):
        script = self.script_of(job)
        script.with_suffix(".prompt").write_text(job.prompt, "utf-8")
        script.with_suffix(".sampling").write_text(json.dumps([job.temperature, job.top_p, job.seed, job.max_tokens]))
        outputs = json.loads(script.with_suffix(".json").read_bytes())
        self.attempts[script] += 1
        return outputs[min(self.attempts[script], len(outputs)) - 1]

    def generate(self, job):
        for item in super().generate(job):
            if not isinstance(item, Piece):
                yield item
                continue
            for text in re.split(f"([{PAUSE}{''.join(FAULTS)}])", item.text):
                if text in FAULTS:
                    raise FAULTS[text]("a scripted fault")
                if text == PAUSE:
                    self.pause(job)
                elif text:
                    yield Piece(text)

    def pause(self, job):
        while not self.script_of(job).with_suffix(".go").exists():
            if job.cancel.wait(0.1):
                raise Cancelled("the turn was cancelled")


if __name__ == "__main__":
    options = json.loads(sys.argv[2])
    backend = FolderBackend(Path(sys.argv[1]), options.pop("concurrent", False))
    with Emulator(backend, aids=False, trim_history=options.pop("trim_history", False)) as emulator:
        serve(emulator, ServerSettings(port=0, **options))
