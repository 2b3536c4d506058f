import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rawcall.cli.terminal import printable


@pytest.mark.parametrize(
    "code", ["\x1b[31m", "\x9b2J", "\x1b]0;title\x07", "\x1b]52;c;aGk=\x1b\\", "\r", "\x08", "\u202e", "\ud800"]
)
def test_a_code_is_removed_whole(code):
    assert printable(f"a{code}b") == "ab"


def test_ordinary_text_is_untouched():
    text = "Zürich\t東京 👩‍🔬 שלום [31m\n"
    assert printable(text) == text


@given(st.lists(st.text("\x1b\x9b\x07\x00[]0;m\\a", max_size=6), max_size=6))
def test_no_control_survives_however_the_text_is_split(chunks):
    assert all(unicodedata.category(char) != "Cc" for char in "".join(map(printable, chunks)))
