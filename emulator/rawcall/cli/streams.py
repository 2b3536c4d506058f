"""Standard streams that are closed, full or in a narrow encoding."""

import codecs
import io
import json
import logging
import os
import sys

from rawcall.cli.terminal import printable
from rawcall.errors import RawcallError


def prepare_streams() -> None:
    """A closed input reads as an empty one, and a character that the output cannot encode is written as an escape."""
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: SIM115
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
    sys.stdout = sys.stdout or io.TextIOWrapper(io.BufferedWriter(_ClosedOutput()))
    codecs.register_error("rawcall-escape", _escape)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="rawcall-escape")
    # Only for records that nothing else handles, so the server's own log is not affected.
    logging.lastResort = _WarningLine(logging.WARNING)


def finish_output() -> None:
    """Write what is still buffered, while a failure can be reported in one line."""
    try:
        sys.stdout.flush()
    except OSError as error:
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115  # or Python would try again as it exits
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` has seen enough
            raise RawcallError(f"cannot write to standard output: {error.strerror or error}") from None


def complain(text: str) -> None:
    print(printable(f"rawcall: {text}"), file=sys.stderr)


def _escape(error: UnicodeError) -> tuple[str, int]:
    """JSON's escapes rather than Python's, so that output which is JSON stays so."""
    if not isinstance(error, UnicodeEncodeError):
        raise error
    return json.dumps(error.object[error.start : error.end])[1:-1], error.end


class _ClosedOutput(io.RawIOBase):
    def writable(self) -> bool:
        return True

    def write(self, _: object) -> int:
        raise OSError("it is closed")


class _WarningLine(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # A library's error may be a fault in rawcall, whose traceback is then worth having.
        complain(self.format(record) if record.levelno > logging.WARNING else record.getMessage())
