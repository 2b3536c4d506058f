"""Learns how a template marks reasoning, and which of its variables switch it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rawcall_templates.dialects import REASONING_CLOSERS
from rawcall_templates.pieces import TAG, after_prompt, common_start, pieces, through_first_tag, without_spaces
from rawcall_templates.sandbox import TemplateStoppedError
from rawcall_templates.trials import ANSWER, FOLLOW_UP, IDS, NAMES, QUESTION, REASONING, Trials, assistant, call, user

# The variables that templates read, as (off, on). The first pair that changes the prompt is the switch.
_SWITCHES: tuple[tuple[dict[str, Any], dict[str, Any]], ...] = (
    ({"enable_thinking": False, "thinking": False}, {"enable_thinking": True, "thinking": True}),
    ({"thinking_mode": "disabled"}, {"thinking_mode": "enabled"}),
    ({"thinking_budget": 0}, {}),
    ({"reasoning_effort": "no_think"}, {"reasoning_effort": "high"}),
    ({"reasoning_effort": "none"}, {"reasoning_effort": "high"}),
)
_KEYS = ("reasoning_content", "reasoning", "thinking", "content")
_USUAL_OPENER = re.compile(r"<(\w+[:|])?think>|\[THINK\]")


@dataclass(frozen=True)
class Thinking:
    opener: str = ""  # empty where the model is not known to reason
    closer: str = ""  # all that stands between the reasoning and the rest of the reply
    off: Mapping[str, Any] = field(default_factory=dict)
    on: Mapping[str, Any] = field(default_factory=dict)
    key: str = _KEYS[0]  # of a message, under which the template looks for past reasoning

    @property
    def closers(self) -> tuple[str, ...]:
        """What a text ends with, give or take white space, once its reasoning is over."""
        return tuple(filter(None, (*REASONING_CLOSERS, self.closer.strip())))

    def may_open(self, start: str) -> bool:
        """Whether a reply that starts with this text is on its way to reasoning."""
        start, opener = start.strip(), self.opener.strip()
        return bool(start) and (opener.startswith(start) or start.startswith(opener))

    @property
    def opener_tokens(self) -> int:
        """About how many tokens tell reasoning from other parts of a reply, which may begin with the same tag."""
        return len(pieces(self.opener.strip()))

    def values(self, wanted: bool | None) -> Mapping[str, Any]:
        return {} if wanted is None else self.on if wanted else self.off

    def is_open(self, prompt: str) -> bool:
        return bool(self.opener) and prompt.rstrip().endswith(self.opener.strip())

    def switched_off(self, prompt: str) -> str:
        """Where no variable has done it, an empty block tells the model that its reasoning is over."""
        if self.is_open(prompt):
            return prompt + self.closer
        block = self.opener + self.closer
        is_closed = "".join(prompt[-2 * len(block) :].split()).endswith("".join(block.split()))
        return prompt if self.off or is_closed else prompt + block

    def left_to_write(self, frame: str, prompt: str) -> str:
        """What a model writes of a past reply's frame, after `prompt` and any reasoning."""
        rest = after_prompt(frame, prompt)
        if self.opener and (self.is_open(prompt) or rest.lstrip().startswith(self.opener.strip())):
            for closer in (self.closer.strip(), through_first_tag(self.closer).strip()):
                if closer in rest:
                    return without_spaces(rest.partition(closer)[2], len(self.closer) - len(self.closer.rstrip()))
        return rest


def usual_thinking(source: str) -> Thinking:
    """For a template that names the usual markers, but never writes past reasoning between them."""
    if not (found := _USUAL_OPENER.search(source)):
        return Thinking()
    opener = found[0]
    closer = f"{opener[0]}/{opener[1:]}"
    return Thinking(f"{opener}\n", f"\n{closer}\n\n") if opener[0] == "<" else Thinking(opener, closer)


def find_thinking(trials: Trials) -> Thinking:
    try:
        return _probed_thinking(trials)
    except TemplateStoppedError:
        return usual_thinking(trials.template.source)


def _probed_thinking(trials: Trials) -> Thinking:
    source = trials.template.source
    if not re.search("think|reason", source, re.IGNORECASE):
        return Thinking()
    off, on = _switch(trials)
    asking = {"tool_calls": [call(IDS[0], NAMES[0], {})]}
    for key in _KEYS:
        # Some templates keep only the reasoning that led to a call.
        for message in (assistant(ANSWER, REASONING, key), assistant("", REASONING, key) | asking):
            before, _, after = trials.given(on).reply(message).partition(REASONING)
            if after and after[0] not in "'\"":  # in quotes, it is a list of parts that was printed whole
                opener = _opener(before, trials.given(on), trials.given(off))
                found = Thinking(opener, through_first_tag(after.partition(ANSWER)[0]), off, on, key)
                return Thinking(opener, _closer(found, after, trials.given(off)), off, on, key)
    usual = usual_thinking(source)
    return Thinking(usual.opener, usual.closer, off, on)


def _switch(trials: Trials) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
    source = trials.template.source
    for off, on in _SWITCHES:
        name, value = list(off.items())[-1]
        # A template may copy any word into the prompt, so a word counts only if the template itself has it.
        if name in source and (not isinstance(value, str) or re.search(f"[\"']{value}[\"']", source)):
            without, with_it = (trials.given(values).whole(user(QUESTION)) for values in (off, on))
            if without and with_it and without != with_it:
                return off, on
    return {}, {}


def _opener(before: str, on: Trials, off: Trials) -> str:
    """What a reply with reasoning has before it, and a reply or a prompt without reasoning lacks."""
    prompt = on.prompt()
    if prompt.startswith(before) and (extra := prompt[len(before) :]).strip() and not TAG.search(extra):
        return extra
    past = on.prompt(assistant(ANSWER), user(FOLLOW_UP))
    for others in ((prompt, past), (off.prompt(),)):
        if (opener := before[len(common_start(before, *others)) :]).strip():
            return opener
    tags = list(TAG.finditer(before))
    return before[tags[-1].start() :] if tags else ""


def _closer(found: Thinking, after: str, off: Trials) -> str:
    if ANSWER not in after:
        return found.closer
    before_answer = found.left_to_write(off.reply(assistant(ANSWER)).partition(ANSWER)[0], off.prompt())
    closer = after.partition(ANSWER)[0]
    return closer.removesuffix(before_answer) if before_answer.strip() else closer
