"""Learns how an unknown chat template behaves, by rendering small conversations and reading what comes out."""

import re
from collections.abc import Mapping, Sequence

from rawcall_parsers.errors import RequestError
from rawcall_templates.layout import Layout, ReasoningFrame, SystemPlace
from rawcall_templates.sandbox import ChatTemplate
from rawcall_templates.thinking import find_thinking
from rawcall_templates.traits import ModelTraits
from rawcall_templates.trials import Trials

_SYSTEM = {"role": "system", "content": "Probe1system"}
_QUESTION = {"role": "user", "content": "Probe2question"}
_ANSWER = {"role": "assistant", "content": "Probe3answer", "reasoning_content": ""}
_REMINDER = {"role": "system", "content": "Probe4reminder"}
_FOLLOW_UP = {"role": "user", "content": "Probe5followup"}
_REASONING = "Probe6reasoning"
_REASONING_KEYS = ("reasoning_content", "reasoning", "thinking")
_EXCHANGES = (_QUESTION, _ANSWER, _FOLLOW_UP)

_ANY_PROBE = re.compile(r"Probe\d[a-z]+")
_TAG = re.compile(r"<<?[^<>\s]{1,60}>>?|\[/?[A-Za-z_]{2,60}\]")
_SYSTEM_LABEL = re.compile(rf"(\w{{1,40}}:)\s*{_SYSTEM['content']}")
_MAX_MARKER_LENGTH = 40

Conversation = Sequence[Mapping[str, str]]


def probed_layout(name: str, template: ChatTemplate, traits: ModelTraits, dialect: str) -> Layout:
    text = template.render(_EXCHANGES)
    if not _shows(text, _EXCHANGES):
        raise RequestError(f"{template.origin} leaves out messages: it must write the content of each of `messages`")
    _, before_answer, after_answer, generation_prompt = _ANY_PROBE.split(text)[-4:]
    reply_prefix = before_answer.removeprefix(generation_prompt)
    reasoning_frame = _reasoning_frame(template, before_answer)
    # What closes the reasoning does not end the reply, even if it also closes a turn.
    within_reply = reasoning_frame.after if reasoning_frame else ""
    stops = [stop for stop in _stops(before_answer, after_answer) if stop not in within_reply]

    with_system = _attempt(template, (_SYSTEM, *_EXCHANGES))
    system_label = _SYSTEM_LABEL.findall(with_system)
    tags = _TAG.findall("\n".join([text, with_system, within_reply]))
    labels = [*_labels(before_answer), *_labels(after_answer), *system_label]
    return Layout(
        name,
        template,
        _system_place(template),
        stops=tuple(dict.fromkeys(filter(None, [*stops, traits.eos]))),
        markers=(*tags, *labels, traits.bos, traits.eos, *traits.special_tokens),
        reply_prefix=reply_prefix if reply_prefix.isspace() else "",
        dialect=dialect,
        bos=traits.bos if traits.wants_bos else "",
        special_tokens=traits.special_tokens,
        thinking=find_thinking(Trials(template)),
        reasoning_frame=reasoning_frame,
        unclosed_system=_unclosed_system(with_system, after_answer),
    )


def renders_alike(own: Layout, known: Layout) -> bool:
    """Whether a model's template offers nothing over a known layout, except perhaps a default system text."""
    conversation = _EXCHANGES if known.system_place == "nowhere" else (_SYSTEM, *_EXCHANGES)
    own_text = _attempt(own.template, conversation).removeprefix(own.bos)
    return own.reasoning_frame is None and own_text == known.template.render(conversation).removeprefix(known.bos)


def _system_place(template: ChatTemplate) -> SystemPlace:
    opening, reminded = (_SYSTEM, *_EXCHANGES), (_SYSTEM, _QUESTION, _ANSWER, _REMINDER, _FOLLOW_UP)
    if not _shows(_attempt(template, opening), opening):
        return "nowhere"
    return "anywhere" if _shows(_attempt(template, reminded), reminded) else "first"


def _unclosed_system(with_system: str, after_answer: str) -> tuple[str, str] | None:
    """Where the system turn opens with the same tag as the user's, but lacks the tag that ends every other."""
    tags = _TAG.findall(after_answer)
    before, _, after = with_system.partition(_QUESTION["content"])[0].partition(_SYSTEM["content"])
    if len(set(tags)) != 2 or tags[1] not in before or tags[0] in after or tags[0] not in with_system:
        return None
    opening = after_answer[after_answer.index(tags[1]) :]
    return (after_answer.removesuffix(opening), opening) if after.endswith(opening) else None


def _reasoning_frame(template: ChatTemplate, without: str) -> ReasoningFrame | None:
    """Read from a conversation that ends with the answer, which is where every reasoning template shows it."""
    for key in _REASONING_KEYS:
        text = _attempt(template, (_QUESTION, {**_ANSWER, key: _REASONING}), add_generation_prompt=False)
        if _ANY_PROBE.findall(text) == [_QUESTION["content"], _REASONING, _ANSWER["content"]]:
            _, before, after, _ = _ANY_PROBE.split(text)
            return ReasoningFrame(without, before, after)
    return None


def _stops(before_answer: str, after_answer: str) -> list[str]:
    """What ends the assistant's turn, and what opens the user's."""
    tags = _TAG.findall(after_answer)
    labels = [label for label in _labels(after_answer) if not tags or label.endswith(":")]
    # A tag that also leads into an answer may be part of a reply, unless it is the one that ends it.
    own_tags = [tag for tag in tags if tag == tags[0] or tag not in before_answer]
    return [*own_tags, *(f"\n{label}" if f"\n{label}" in after_answer else label for label in labels)]


def _labels(frame: str) -> list[str]:
    """The plain text that marks a turn, such as `User:`. A bare role beside a tag marks nothing without the tag."""
    lines = [_TAG.sub("\n", line).split("\n") for line in frame.splitlines()]
    pieces = [(piece.strip(), len(line) > 1) for line in lines for piece in line]
    return [
        piece
        for piece, beside_tag in pieces
        if 1 < len(piece) <= _MAX_MARKER_LENGTH and not (beside_tag and piece.isalnum())
    ]


def _shows(text: str, conversation: Conversation) -> bool:
    """Whether each message is there, in order."""
    found = iter(_ANY_PROBE.findall(text))
    return all(message["content"] in found for message in conversation)


def _attempt(template: ChatTemplate, conversation: Conversation, add_generation_prompt: bool = True) -> str:
    try:
        return template.render(conversation, add_generation_prompt)
    except RequestError:
        return ""
