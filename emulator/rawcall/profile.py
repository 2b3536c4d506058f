"""A profile: what `rawcall tune` chose for one model and one set of tools, and the file that holds it."""

import json
import logging
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from rawcall.aids.weights import Weights
from rawcall.errors import RequestError
from rawcall.examples import Example
from rawcall.output import faults
from rawcall.saving import replace_file
from rawcall_templates.messages import ToolCall

VERSION = 1
_LARGEST = 32 * 2**20  # bytes


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class ProfileCall(_Record):
    name: str
    arguments: dict[str, Any] = {}


class ProfileExample(_Record):
    request: str = Field(min_length=1)
    calls: list[ProfileCall]


class Profile(_Record):
    version: Literal[1] = 1
    model: str | None = None  # that it was tuned on
    measured: dict[str, Any] = {}  # for the reader; nothing depends on it
    dialect: str | None = None
    weights: dict[str, dict[str, Annotated[float, Field(ge=-1e6, le=1e6)]]] = {}  # by question and feature
    examples: list[ProfileExample] = []

    @cached_property
    def _examples(self) -> tuple[Example, ...]:
        return tuple(
            Example(
                example.request,
                tuple(ToolCall("", call.name, call.arguments) for call in example.calls),
                f"example {number} of the profile",
            )
            for number, example in enumerate(self.examples, 1)
        )

    def examples_after(self, own: tuple[Example, ...]) -> tuple[Example, ...]:
        """The user's own example of a request replaces the profile's, as a correction should."""
        requests = {example.request for example in own}
        return (*own, *(example for example in self._examples if example.request not in requests))

    def but(self, **changes: Any) -> "Profile":
        return Profile(**{name: getattr(self, name) for name in Profile.model_fields} | changes)

    def weights_over(self, defaults: Weights) -> Weights:
        """Features come and go between releases. One that is gone is never looked up, and a new one has its default."""
        known = dict(defaults.by_question)
        return Weights({name: {**known.get(name, {}), **self.weights.get(name, {})} for name in known | self.weights})

    def save(self, path: Path) -> None:
        """Raises `OSError`. Each example has one line, so that a person can read the file and edit it."""
        head = json.dumps(self.model_dump(exclude={"examples"}), indent=2, ensure_ascii=False).removesuffix("\n}")
        lines = ",".join(f"\n    {json.dumps(example.model_dump(), ensure_ascii=False)}" for example in self.examples)
        replace_file(path, f'{head},\n  "examples": [{lines}\n  ]\n}}\n'.encode(errors="backslashreplace"))


def read_profile(path: str | Path | Profile | None) -> Profile:
    """None gives the profile that changes nothing."""
    if path is None or isinstance(path, Profile):
        return path or Profile()
    if not isinstance(path, str | Path):
        raise RequestError(f"profile must be the path of a file from `rawcall tune`, not {path!r:.40}")
    try:
        with open(path, "rb") as file:
            data = file.read(_LARGEST + 1)
        if len(data) > _LARGEST:
            raise RequestError(f"{path} is not a profile: it is larger than {_LARGEST // 2**20} MiB")
        written = json.loads(data)
    except OSError as error:
        raise RequestError(f"cannot read the profile {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise RequestError(f"{path} is not a profile: it is not one JSON document ({error})") from None
    if not isinstance(written, dict) or type(written.get("version")) is not int:
        raise RequestError(f"{path} is not a profile: it has no version. `rawcall tune` writes one")
    if written["version"] > VERSION:
        raise RequestError(f"{path} is a profile of version {written['version']}, which needs a newer rawcall")
    try:
        return Profile.model_validate(written)
    except ValidationError as error:
        raise RequestError(f"{path}: {': '.join(faults(error)[0])}") from None


def warn_of_another_model(profile: Profile, model: str) -> None:
    """No error, since an engine may serve the same weights under any name."""
    if profile.model not in (None, model):
        logging.getLogger("rawcall").warning(
            "The profile was tuned on %s, and this model is %s. If they differ, tune again.", profile.model, model
        )
