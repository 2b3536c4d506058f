"""A backend that keeps a model's outputs and likelihoods, so that trying a weight or a feature needs no new run."""

import json
import sqlite3
from collections.abc import Generator
from contextlib import closing
from dataclasses import asdict, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from rawcall.backends.protocol import Finish, Job, Piece, Scoring, ScoringBackend
from rawcall.grammar.guidance import to_guidance


class Replay:
    """For greedy jobs only. What the file does not hold yet is asked of the model, and added."""

    def __init__(self, backend: ScoringBackend, path: Path) -> None:
        self._backend = backend
        self.abilities, self.traits, self.context_size = backend.abilities, backend.traits, backend.context_size
        self.count_tokens, self.close = backend.count_tokens, backend.close
        self._database = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
        self._database.executescript(
            "PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS kept (key PRIMARY KEY, value)"
        )

    def score(self, scoring: Scoring) -> list[float]:
        keys = {text: self._key(scoring.prefix, text) for text in scoring.continuations}
        if new := [text for text, key in keys.items() if self._read(key) is None]:
            for text, score in zip(new, self._backend.score(replace(scoring, continuations=new)), strict=True):
                self._write(keys[text], score)
        return [self._read(keys[text]) for text in scoring.continuations]

    def generate(self, job: Job) -> Generator[Piece | Finish, None, None]:
        """A job that was left early is kept as far as it was read."""
        key = self._key(job.prompt, job.grammar and to_guidance(job.grammar, {}), job.max_tokens, job.logprobs)
        kept = self._read(key) or []
        yield from (Finish(**item) if "reason" in item else Piece(**item) for item in kept)
        if kept and "reason" in kept[-1]:
            return
        try:
            with closing(self._backend.generate(job)) as items:
                for place, item in enumerate(items):
                    if place >= len(kept):
                        kept.append(asdict(item))
                        yield item
        finally:
            self._write(key, kept)

    def _key(self, *parts: object) -> str:
        return sha256(json.dumps([self.traits.name, *parts]).encode()).hexdigest()

    def _read(self, key: str) -> Any:
        row = self._database.execute("SELECT value FROM kept WHERE key = ?", [key]).fetchone()
        return None if row is None else json.loads(row[0])

    def _write(self, key: str, value: Any) -> None:
        self._database.execute("REPLACE INTO kept VALUES (?, ?)", [key, json.dumps(value)])
