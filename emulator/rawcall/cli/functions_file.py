"""The tools in a user's Python file."""

import os
import sys
import traceback
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from rawcall.agent.values import message_of
from rawcall.errors import RequestError
from rawcall.tools import Tool


def load_tools(path: Path) -> list[Tool]:
    """What the file's `__all__` names, or else the public functions and `Tool` objects that it defines."""
    module = _import(path)
    members = vars(module)
    if "__all__" in members:
        if missing := [name for name in module.__all__ if name not in members]:
            raise RequestError(f"{path} lists {missing[0]} in __all__, but does not define it")
        chosen = [members[name] for name in module.__all__]
    else:
        public = [member for name, member in members.items() if not name.startswith("_")]
        wrapped = [member.function for member in public if isinstance(member, Tool)]
        chosen = [each for each in public if isinstance(each, Tool) or (_defines(module, each) and each not in wrapped)]
    if not chosen:
        raise RequestError(f"{path} defines no public function")
    return [member if isinstance(member, Tool) else Tool(member) for member in chosen]


def _defines(module: ModuleType, member: object) -> bool:
    is_function = callable(member) and not isinstance(member, type) and hasattr(member, "__name__")
    return is_function and getattr(member, "__module__", None) == module.__name__


def _import(path: Path) -> ModuleType:
    if not os.path.isfile(path):
        raise RequestError(f"cannot read {path}: there is no such file")
    # Prefixed, so that a file called calendar.py does not replace the standard one.
    module = ModuleType(f"rawcall_functions_{path.stem}")
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module
    sys.path.append(str(path.resolve().parent))  # for the modules beside it
    try:
        SourceFileLoader(module.__name__, module.__file__).exec_module(module)
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == module.__file__]
        place = f"{path}, line {frames[-1].lineno}" if frames else path
        raise RequestError(f"cannot load {place}: {type(error).__name__}: {message_of(error)}") from None
    return module
