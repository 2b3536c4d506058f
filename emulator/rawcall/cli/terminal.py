"""Make text from a model or a tool safe to show in a terminal."""

import re

_UNPRINTABLE = re.compile(
    r"""
      (?:\x1b\[|\x9b) [0-?]* [ -/]* [@-~]                    # colours and cursor movement
    | \x1b[\]PX^_] [^\x07\x1b\n]* (?:\x07|\x1b\\)            # titles, links and the clipboard
    | [\x00-\x08\x0b-\x1f\x7f-\x9f]                          # every other control but tab and newline
    | [\u202a-\u202e\u2066-\u2069]                           # these reorder a line, so a call could read as another
    | [\ud800-\udfff]                                        # half a character cannot be encoded
    """,
    re.VERBOSE,
)


def printable(text: str) -> str:
    """`text` without escape codes or control characters, except for tabs and newlines.

    Safe on the chunks of a stream: a sequence that is split loses its escape character, and the rest is plain text.
    """
    return _UNPRINTABLE.sub("", text)
