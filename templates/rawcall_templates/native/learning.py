"""Makes the native dialect of a template, where it has one."""

from dataclasses import replace

from rawcall_parsers import Toolset, parse
from rawcall_templates.layout import Layout
from rawcall_templates.messages import ToolCall
from rawcall_templates.native.dialect import NativeDialect, tool_values
from rawcall_templates.native.frames import Replies
from rawcall_templates.native.habits import find_habits
from rawcall_templates.native.reader import OWN_FORMAT
from rawcall_templates.native.spelling import IrregularSpellingError, find_spelling
from rawcall_templates.sandbox import ChatTemplate, TemplateStoppedError
from rawcall_templates.trials import ANSWER, DESCRIPTION, IDS, NAMES, QUESTION, REASONING, TOOLS, Trials, user

_ARGUMENTS = {"text": 'a "b", c', "count": 2, "flag": True, "items": ["a", "b"], "pairs": {"a": 1}}
_KINDS = {"text": "string", "count": "integer", "flag": "boolean", "items": "array", "pairs": "object"}


def lists_tools(template: ChatTemplate) -> bool:
    try:
        return DESCRIPTION in Trials(template, tool_values(TOOLS)).whole(user(QUESTION))
    except TemplateStoppedError:
        return False


def learn_dialect(layout: Layout) -> NativeDialect | None:
    """None for a template that lists no tools, or whose calls cannot be written and read back by patterns."""
    try:
        return _learn(layout) if lists_tools(layout.template) else None
    except (IrregularSpellingError, TemplateStoppedError):
        return None


def _learn(layout: Layout) -> NativeDialect | None:
    trials = Trials(layout.template, tool_values(TOOLS))
    if (habits := find_habits(trials, layout.thinking.key, layout.special_tokens)) is None:
        return None
    replies = Replies(trials, layout, habits)
    spelling = find_spelling(replies.calls, habits.parallel)
    frames, opener = replies.frames(spelling), spelling.opener.lstrip()
    others = (frames.before_prose, layout.thinking.opener)
    spelling = replace(spelling, opener_is_shared=any(other.lstrip().startswith(opener) for other in others))
    dialect = NativeDialect(
        "native", OWN_FORMAT, opener, spelling.separator, spelling.closer, layout, habits, spelling, frames
    )
    dialect = replace(dialect, format=_known_format(dialect) or OWN_FORMAT)
    simple = ToolCall(IDS[0], NAMES[0], {"text": "a b", "count": 2})
    read_back = dialect.read(replies.calls([simple]), _trial_tools()).calls
    return dialect if [(call.name, call.arguments) for call in read_back] == [(simple.name, simple.arguments)] else None


def _trial_tools() -> Toolset:
    schema = {"type": "object", "properties": {key: {"type": kind} for key, kind in _KINDS.items()}}
    return Toolset([{"name": name, "parameters": schema} for name in NAMES])


def _known_format(dialect: NativeDialect) -> str | None:
    """The general parser forgives more slips, so it is used if it reads each kind of reply without fault."""
    tools = _trial_tools()
    calls = [ToolCall(IDS[0], NAMES[0], _ARGUMENTS), ToolCall(IDS[1], NAMES[1])][: 2 if dialect.separator else 1]
    frames, thinking = dialect.frames, dialect.layout.thinking
    prose, spelled = frames.before_prose + ANSWER, dialect.call_prefix("") + dialect.spell_calls(calls)
    replies = [(prose + frames.after_prose, ANSWER, 0), (spelled, "", len(calls))]
    if frames.before_later_call is not None:
        replies.append((prose + frames.before_later_call + spelled.lstrip(), ANSWER, len(calls)))
    thoughts = [("", False)]
    if thinking.opener:
        thoughts += [(thinking.opener + REASONING + thinking.closer, False)]
    if thinking.is_open(Trials(dialect.layout.template, thinking.on).prompt()):
        thoughts += [(REASONING + thinking.closer, True)]
    formats = set()
    for thought, is_open in thoughts:
        for text, words, count in replies:
            result = parse(thought + text, tools, reasoning_open=is_open)
            found = (result.reasoning, result.content.strip(), [(call.name, call.arguments) for call in result.calls])
            if found != (thought and REASONING, words, [(call.name, call.arguments) for call in calls[:count]]):
                return None
            formats |= {call.format for call in result.calls}
    return formats.pop() if len(formats) == 1 else None
