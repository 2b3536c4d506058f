"""Images, audio and files, which the model cannot read.

A client sends its whole history with every request, so to refuse one image would end the conversation for good.
Media become a note instead, and are refused only in the request that opens a conversation, where nothing is lost.
"""

from collections.abc import Sequence

from rawcall.server.failures import Failure, unsupported

_KINDS = {
    **dict.fromkeys(("image", "image_url", "input_image"), "An image"),
    **dict.fromkeys(("audio", "audio_url", "input_audio"), "A recording"),
    **dict.fromkeys(("video_url", "input_video"), "A video"),
    **dict.fromkeys(("document", "file", "input_file"), "A file"),
}


def is_media(part_type: str) -> bool:
    return part_type in _KINDS


def media_note(part_type: str, param: str, *, opening: bool = False) -> str:
    """What the model reads in place of a part that is not text."""
    if opening or not is_media(part_type):
        raise _text_only(param, part_type)
    return f"[{_KINDS[part_type]} was here. You cannot see it, because you read only text.]"


def opening_index(roles: Sequence[str | None]) -> int | None:
    """Where the last user message is, if the model has not spoken yet."""
    if any(role not in ("system", "developer", "user") for role in roles):
        return None
    return max((index for index, role in enumerate(roles) if role == "user"), default=None)


def _text_only(param: str, part_type: str) -> Failure:
    message = f"{part_type!r:.80} content is not supported: the model reads text only, no images, audio or files"
    return unsupported(param, message)
