"""Learns how an unknown chat template behaves, by rendering small conversations and reading what comes out."""

import re
from collections.abc import Mapping, Sequence

from rawcall_parsers.errors import RequestError
from rawcall_templates.layout import Layout, SystemPlace
from rawcall_templates.sandbox import ChatTemplate
from rawcall_templates.traits import ModelTraits

_SYSTEM = {"role": "system", "content": "Probe1system"}
_QUESTION = {"role": "user", "content": "Probe2question"}
_ANSWER = {"role": "assistant", "content": "Probe3answer"}
_REMINDER = {"role": "system", "content": "Probe4reminder"}
_FOLLOW_UP = {"role": "user", "content": "Probe5followup"}
_RESULT = {"role": "tool", "content": "Probe6result"}
_REASONING = "Probe7reasoning"
_REASONED_ANSWER = {**_ANSWER, "reasoning_content": _REASONING}
_EXCHANGES = (_QUESTION, _ANSWER, _FOLLOW_UP)

_ANY_PROBE = re.compile(r"Probe\d[a-z]+")
_TAG = re.compile(r"<<?[^<>\s]{1,60}>>?|\[/?[A-Za-z_]{2,60}\]")
_OPEN_REASONING = re.compile(r"(<(\w+:)?think(ing)?>|\[THINK\])\s*\Z")
_MAX_MARKER_LENGTH = 40

Conversation = Sequence[Mapping[str, str]]


def probed_layout(name: str, template: ChatTemplate, traits: ModelTraits, dialect: str) -> Layout:
    text = template.render(_EXCHANGES)
    if not _shows(text, _EXCHANGES):
        raise RequestError(f"{template.origin} leaves out messages: it must write the content of each of `messages`")
    _, before_answer, after_answer, generation_prompt = _ANY_PROBE.split(text)[-4:]
    reply_lead = before_answer.removeprefix(generation_prompt)
    frames = _ANY_PROBE.split(_attempt(template, (_SYSTEM, *_EXCHANGES)))
    tags = _TAG.findall("\n".join([text, *frames]))
    labels = _labels("\n".join([before_answer, after_answer, *frames[:1]]))
    return Layout(
        name,
        template,
        _system_place(template),
        stops=_stops(after_answer, before_answer, traits),
        markers=(*tags, *labels, traits.bos, traits.eos, *traits.special_tokens),
        reply_lead=reply_lead if reply_lead.isspace() else "",
        dialect=dialect,
        bos=traits.bos if traits.wants_bos else "",
        reasoning_open=bool(_OPEN_REASONING.search(generation_prompt)),
        reasoning_needs_tool_role=not _keeps_reasoning(template, _FOLLOW_UP) and _keeps_reasoning(template, _RESULT),
    )


def renders_alike(own: Layout, known: Layout) -> bool:
    """Whether a model's template offers nothing over a known layout, except perhaps a default system text."""
    system = () if known.system_place == "nowhere" else (_SYSTEM,)
    conversations = [(*system, *_EXCHANGES), (*system, _QUESTION, _REASONED_ANSWER, _FOLLOW_UP)]
    return not own.reasoning_needs_tool_role and all(
        _attempt(own.template, conversation).removeprefix(own.bos)
        == known.template.render(conversation).removeprefix(known.bos)
        for conversation in conversations
    )


def _system_place(template: ChatTemplate) -> SystemPlace:
    opening, reminded = (_SYSTEM, *_EXCHANGES), (_SYSTEM, _QUESTION, _ANSWER, _REMINDER, _FOLLOW_UP)
    if not _shows(_attempt(template, opening), opening):
        return "nowhere"
    return "anywhere" if _shows(_attempt(template, reminded), reminded) else "first"


def _keeps_reasoning(template: ChatTemplate, following: Mapping[str, str]) -> bool:
    text = _attempt(template, (_QUESTION, _REASONED_ANSWER, following))
    return _REASONING in text and following["content"] in text


def _stops(after_answer: str, before_answer: str, traits: ModelTraits) -> tuple[str, ...]:
    """What ends the assistant's turn, and what opens the user's."""
    tags = _TAG.findall(after_answer)
    if tags:
        # A tag that also leads into an answer may be part of a reply, unless it is the one that ends it.
        stops = [tags[0], *(tag for tag in tags if tag not in before_answer)]
        stops += [label for label in _labels(after_answer) if label.endswith(":")]
    else:
        stops = [f"\n{label}" if f"\n{label}" in after_answer else label for label in _labels(after_answer)]
    return tuple(dict.fromkeys(stop for stop in (*stops, traits.eos) if stop))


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


def _attempt(template: ChatTemplate, conversation: Conversation) -> str:
    try:
        return template.render(conversation)
    except RequestError:
        return ""
