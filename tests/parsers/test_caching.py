import tracemalloc
from dataclasses import dataclass

from rawcall_parsers.caching import bounded_cache, size_of


def counting(megabytes, **options):
    asked = []

    @bounded_cache(megabytes, **options)
    def length(text, padding=0):
        asked.append(text[0])
        return [len(text) + padding]

    return length, asked


def test_equal_arguments_give_the_very_same_result():
    length, asked = counting(1)
    assert length("ab") is length("ab") and length("ab", padding=1) == [3] and asked == ["a", "a"]


def test_the_entry_that_was_used_longest_ago_goes_first():
    length, asked = counting(1)
    for letter in "abacab":
        length(letter * 400_000)
    assert asked == list("abcb")


def test_an_entry_larger_than_the_cache_displaces_nothing():
    length, asked = counting(1)
    for text in ("a", "b" * 2_000_000, "a", "b" * 2_000_000):
        length(text)
    assert asked == list("abb")


def test_memory_that_python_cannot_see_counts():
    length, asked = counting(1, unseen=lambda result: 600_000)
    for letter in "aba":
        length(letter)
    assert asked == list("aba")


def test_large_arguments_do_not_pile_up():
    length, _ = counting(4)
    tracemalloc.start()
    for number in range(40):
        length(f"{number}" + "x" * 3_000_000)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 4 * 2**20


def test_a_size_counts_what_is_nested_and_counts_it_once():
    @dataclass
    class Box:
        content: object

    text = "x" * 100_000
    box = Box({"a": [text, text]})
    box.content["self"] = box
    assert 100_000 < size_of(box) < 101_000
