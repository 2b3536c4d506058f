"""OpenAI-style function calling for models that only continue text."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rawcall.agent import Agent as Agent
    from rawcall.aids import Aids as Aids
    from rawcall.backends.scripted import ScriptedBackend as ScriptedBackend
    from rawcall.emulator import Emulator as Emulator
    from rawcall.errors import ContextOverflowError as ContextOverflowError
    from rawcall.errors import EngineError as EngineError
    from rawcall.errors import ModelError as ModelError
    from rawcall.errors import RawcallError as RawcallError
    from rawcall.errors import RequestError as RequestError
    from rawcall.reply import ReasoningDelta as ReasoningDelta
    from rawcall.reply import Reply as Reply
    from rawcall.reply import TextDelta as TextDelta
    from rawcall.tools import Tool as Tool
    from rawcall_templates.messages import Message as Message
    from rawcall_templates.messages import ReasoningPart as ReasoningPart
    from rawcall_templates.messages import TextPart as TextPart
    from rawcall_templates.messages import ToolCall as ToolCall

# Each name is imported when it is first used, so that `import rawcall` costs nothing.
_HOMES = {
    "Agent": "rawcall.agent",
    "Aids": "rawcall.aids",
    "ContextOverflowError": "rawcall.errors",
    "Emulator": "rawcall.emulator",
    "EngineError": "rawcall.errors",
    "Message": "rawcall_templates.messages",
    "ModelError": "rawcall.errors",
    "RawcallError": "rawcall.errors",
    "ReasoningDelta": "rawcall.reply",
    "ReasoningPart": "rawcall_templates.messages",
    "Reply": "rawcall.reply",
    "RequestError": "rawcall.errors",
    "ScriptedBackend": "rawcall.backends.scripted",
    "TextDelta": "rawcall.reply",
    "TextPart": "rawcall_templates.messages",
    "Tool": "rawcall.tools",
    "ToolCall": "rawcall_templates.messages",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rawcall' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
