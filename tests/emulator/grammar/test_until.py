"""Free text up to a fixed end, in both grammar languages."""

from hypothesis import given
from hypothesis import strategies as st

from rawcall.grammar.nodes import Until, series


@given(
    text=st.text("ab<\né", max_size=6),
    end=st.text("ab<", min_size=1, max_size=3),
    never_first=st.sampled_from(["", "<"]),
)
def test_the_text_ends_at_the_first_end(allows, gbnf_allows, text, end, never_first):
    whole = text + end
    starts_well = not never_first or (bool(text) and text[0] != never_first)
    expected = starts_well and whole.index(end, len(never_first) if text else 0) == len(text)
    node = series(Until((end,), never_first), "!")
    assert allows(node, whole + "!") == gbnf_allows(node, whole + "!") == expected
