"""The token loop."""

import codecs
import threading
from collections.abc import Generator, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from llguidance import LLMatcher

from rawcall.backends.known_scores import KnownScores
from rawcall.backends.local.context import Context
from rawcall.backends.local.cores import usable_cores
from rawcall.backends.local.guesses import TokenGuesser, rest_of_word
from rawcall.backends.local.lanes import LANES
from rawcall.backends.local.model import Model
from rawcall.backends.local.native import Logits
from rawcall.backends.local.prefixes import shared_length
from rawcall.backends.local.sampling import Sampler, likeliest, log_total
from rawcall.backends.local.scheduler import Scheduler
from rawcall.backends.local.scoring import Question, log_likelihoods
from rawcall.backends.local.tokenizing import tokenized_after
from rawcall.backends.local.writers import JobWriter
from rawcall.backends.protocol import Abilities, Finish, Job, Piece, Scoring
from rawcall.errors import Cancelled, ContextOverflowError
from rawcall.grammar.guidance import to_guidance
from rawcall.grammar.nodes import Node, Prose
from rawcall_parsers.caching import bounded_cache

_GRAMMARS_MEGABYTES = 32
_TEXT_KEPT = 64  # characters, for a guess
_MATCHER_BYTES, _MATCHER_BYTES_A_CHARACTER = 100_000, 30  # of its Lark text


class _JustScored(threading.local):
    """A turn runs in one thread."""

    reading: tuple[list[int], int] = ([], 0)  # the prefix, and how much of it was known


class LocalBackend:
    """`reuse`, `forced_tokens`, `drafts` and `kernels` only save time; they can be switched off to measure that."""

    def __init__(
        self,
        path: str | Path,
        context_size: int | None = None,
        threads: int | None = None,
        gpu_layers: int | None = None,
        reuse: bool = True,
        forced_tokens: bool = True,
        drafts: bool = True,
        prompt_cache_gb: float = 0,
        kernels: bool = True,
    ) -> None:
        self._model = Model(Path(path), gpu_layers, kernels)
        self.traits = self._model.traits
        self.abilities = Abilities(
            prefill=True, grammar=True, probabilities=True, concurrent=True, scoring=True, most_turns=LANES
        )
        disk_bytes = int(prompt_cache_gb * 10**9)
        self._context = Context(self._model, context_size, threads or usable_cores(), reuse, disk_bytes)
        self._scheduler = Scheduler(self._model, self._context)
        self._size = self._context.size
        self.context_size: int | None = self._size
        self._known_scores = KnownScores() if reuse else None
        self._just_scored = _JustScored()
        self._forced_tokens = forced_tokens
        self._drafts = drafts and self._model.can_roll_back
        cached = bounded_cache(_GRAMMARS_MEGABYTES, unseen=lambda compiled: compiled[1])
        self._compiled = cached(partial(_compile, self._model))
        self._compiling = threading.Lock()  # the first grammar builds the trie, which is slow and large

    @property
    def native_seconds(self) -> float:
        """All the time spent in llama.cpp so far."""
        return self._context.native_seconds

    @property
    def tokens_read(self) -> int:
        """All that have gone through the model so far: prompts, replies, guesses and scored alternatives."""
        return self._context.tokens_read

    def count_tokens(self, text: str) -> int:
        return len(self._tokenize(text))

    def close(self) -> None:
        self._context.close()

    def generate(self, job: Job) -> Generator[Piece | Finish, None, None]:
        prompt = self._tokenize(job.prompt)
        room = min(job.max_tokens, self._size - len(prompt))
        if room <= 0:
            yield Finish("length", len(prompt), 0, 0)
            return
        # A batch with others rounds differently, which in time would change a seeded draw.
        writer = JobWriter(prompt, job.cancel, may_share=job.seed is None or job.temperature <= 0)
        try:
            finish = yield from self._write(job, writer, room)
        finally:
            self._scheduler.finish(writer)
        yield finish

    def score(self, scoring: Scoring) -> list[float]:
        return self.score_together([scoring])[0]

    def score_together(self, scorings: Sequence[Scoring]) -> list[list[float]]:
        if scorings[0].cancel.is_set():
            raise Cancelled("the turn was cancelled")
        known = self._known_scores
        return known.recall_each(scorings, self._work_out) if known else self._work_out(scorings)

    def _work_out(self, scorings: Sequence[Scoring]) -> list[list[float]]:
        cancel = scorings[0].cancel
        questions = [Question(*tokenized_after(it.prefix, it.continuations, self._tokenize)) for it in scorings]
        longest = max((len(text) for it in questions for text in it.texts), default=0)
        if longest > self._size:
            raise ContextOverflowError(f"a text to be scored does not fit the context of {self._size} tokens")
        with self._scheduler.context_for(longest, cancel) as context:
            scores, known = log_likelihoods(context, questions, cancel)
        self._just_scored.reading = (questions[0].prefix, known)
        return scores

    def _write(self, job: Job, writer: JobWriter, room: int) -> Generator[Piece, None, Finish]:
        prompt, scored, self._just_scored.reading = writer.prompt, self._just_scored.reading, ([], 0)
        matcher = self._matcher_for(job.grammar)
        sampler = Sampler(job.temperature, job.top_p, job.seed)
        copying = self._drafts and matcher is not None and not isinstance(job.grammar, Prose)
        guesser = TokenGuesser(prompt, room) if copying else None
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        unread, written, text = list(prompt), 0, ""

        def guess() -> list[int]:
            if guesser is None or matcher is None:
                return []
            # Bytes that the grammar forces are left to the model where a longer token could take them in.
            sure = matcher.compute_ff_bytes().decode(errors="ignore") or rest_of_word(job.prompt, text)
            guesses = (it[: room - written - 1] for it in (guesser.guess(), self._tokenize(sure)))
            return max((it[: matcher.validate_tokens(it)] for it in guesses), key=len)

        reason: Literal["stop", "length"] = "length"
        while written < room:
            if job.cancel.is_set():
                raise Cancelled("the turn was cancelled")
            tokens = self._forced(matcher)[: room - written]
            logprob, alternatives = None, {}
            if not tokens:
                logits = self._scheduler.read(writer, unread, guess)
                with self._context.lifetime:
                    unread, tokens = [], [sampler.choose(logits, matcher)]
                if job.logprobs:
                    logprob = float(logits[tokens[0]]) - log_total(logits)
                if job.alternatives and not written:
                    alternatives = self._alternatives(logits, job.alternatives)
            ended = tokens[0] in self._model.end_tokens
            if not ended:
                if matcher is not None and not matcher.consume_tokens(tokens):
                    matcher = guesser = None  # past llguidance's limits; validation still stands guard
                if guesser is not None:
                    guesser.extend(tokens)
                unread += tokens
            written += len(tokens)
            piece = Piece("" if ended else decoder.decode(self._spell(tokens)), logprob, alternatives)
            text = text[-_TEXT_KEPT:] + piece.text
            yield piece
            if ended or (matcher is not None and matcher.is_stopped()):
                reason = "stop"
                break
        evaluated = len(prompt) - _found_in_cache(prompt, writer.known, *scored)
        return Finish(reason, len(prompt), written, evaluated, job.grammar is not None and matcher is None)

    def _tokenize(self, text: str) -> list[int]:
        with self._context.lifetime:
            return self._model.tokenize(text)

    def _spell(self, tokens: list[int]) -> bytes:
        with self._context.lifetime:
            return b"".join(map(self._model.piece, tokens))

    def _forced(self, matcher: LLMatcher | None) -> list[int]:
        if matcher is None or not self._forced_tokens:
            return []
        with self._context.lifetime:
            return matcher.compute_ff_tokens()

    def _matcher_for(self, grammar: Node | None) -> LLMatcher | None:
        if grammar is None:
            return None
        with self._compiling, self._context.lifetime:
            matcher, _ = self._compiled(grammar)
        return None if matcher.is_error() else matcher.deep_copy()

    def _alternatives(self, logits: Logits, count: int) -> dict[str, float]:
        total = log_total(logits)
        # In reverse, so that the likelier of two tokens with one spelling is kept.
        best = reversed(likeliest(logits, count))
        return {self._spell([token]).decode(errors="replace"): float(logits[token]) - total for token in best}


def _found_in_cache(prompt: list[int], known: int | None, scored: list[int], known_then: int) -> int:
    """A led turn scores after its prompt before it writes. What was read for that was not found in a cache."""
    known = len(prompt) if known is None else known  # the grammar forced all, and nothing was read
    return min(known, known_then) if shared_length(scored, prompt) > known_then + 1 else known


def _compile(model: Model, grammar: Node) -> tuple[LLMatcher, int]:
    """A matcher, and about how many bytes it takes."""
    text = to_guidance(grammar, model.grammar_ids)
    return LLMatcher(model.trie, text, log_level=0), _MATCHER_BYTES + _MATCHER_BYTES_A_CHARACTER * len(text)
