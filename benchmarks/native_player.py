"""Stands in for a model of which only the chat template is at hand."""

import re
from collections.abc import Sequence

from llguidance import LLMatcher, LLTokenizer, TokenizerWrapper

from rawcall import ScriptedBackend
from rawcall.backends.protocol import Abilities, Job
from rawcall.grammar.guidance import to_guidance
from rawcall_templates.traits import ModelTraits

SPECIAL = re.compile(r"<[|｜][^<>\s{}]{1,40}>|<\w+\|>|\[/?[A-Z_]{3,}\]|</?(?:tool_call|think|arg_\w+)>|｜DSML｜")


def traits_of(source: str) -> ModelTraits:
    """Whatever looks like a control token in the template is taken to be one."""
    special = tuple(sorted(set(SPECIAL.findall(source))))
    return ModelTraits(chat_template=source, bos="<s>", eos="</s>", special_tokens=special)


class Vocabulary:
    """Single bytes, and the special tokens."""

    eos_token_id, bos_token_id = 256, None

    def __init__(self, special: Sequence[str]) -> None:
        self.ids = {token: number for number, token in enumerate(special, 257)}
        self.tokens = [
            *(bytes([byte]) for byte in range(256)),
            *(b"\xff" + text.encode() for text in ("end", *special)),
        ]
        self.special_token_ids = list(range(256, len(self.tokens)))

    def __call__(self, text: bytes) -> list[int]:
        return list(text)


class Player(ScriptedBackend):
    """Wants to write one reply. It goes on from as much of it as a prompt has, for as long as a grammar lets it."""

    def __init__(self, traits: ModelTraits, reply: str, has_grammar: bool) -> None:
        super().__init__(self._continue, context_size=None)
        self.traits, self.reply = traits, reply
        self.abilities = Abilities(prefill=has_grammar, grammar=has_grammar)

    def _continue(self, job: Job) -> str:
        first = self.jobs[0].prompt
        begun = next(self.reply[:size] for size in range(len(self.reply), -1, -1) if first.endswith(self.reply[:size]))
        written = (begun if begun.strip() else "") + job.prompt.removeprefix(first)
        assert self.reply.startswith(written), f"the reply was begun with {written!r}"
        rest = self.reply.removeprefix(written)
        if job.grammar is None:
            return rest
        vocabulary = Vocabulary(self.traits.special_tokens)
        parts = re.split(f"({'|'.join(map(re.escape, vocabulary.ids)) or '(?!)'})", rest)
        tokens = [
            token for part in parts for token in ([vocabulary.ids[part]] if part in vocabulary.ids else part.encode())
        ]
        matcher = LLMatcher(
            LLTokenizer(TokenizerWrapper(vocabulary)), to_guidance(job.grammar, vocabulary.ids), log_level=0
        )
        allowed, whole = b"", None
        for token in tokens:
            if not matcher.try_consume_tokens([token]):
                break
            allowed += vocabulary.tokens[token].removeprefix(b"\xff")
            whole = allowed if matcher.is_accepting() else whole
        assert whole, f"the grammar stops at {allowed!r}"
        return whole.decode()
