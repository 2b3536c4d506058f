"""Which turns are let at a backend together, and in what order."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import pytest

from rawcall.backends.admission import admission_to
from rawcall.backends.line import Line
from rawcall.backends.protocol import Job, Scoring
from rawcall.backends.scripted import ScriptedBackend
from rawcall.errors import Cancelled
from rawcall.grammar.nodes import Prose, series


class TwoAtOnce(ScriptedBackend):
    def __init__(self):
        super().__init__(lambda job: "word " * 200)
        self.abilities = replace(self.abilities, concurrent=True, scoring=True, most_turns=2)

    def score(self, scoring):
        return [-1.0]


@pytest.fixture
def impatient():
    """With this event, whatever would have to wait is cancelled at once."""
    cancel = threading.Event()
    cancel.set()
    return cancel


def test_emulators_share_a_backends_limit(impatient):
    backend = TwoAtOnce()
    first, second = admission_to(backend), admission_to(backend)
    with first.turn(backend, impatient):
        with second.turn(backend, impatient), pytest.raises(Cancelled), first.turn(backend, impatient):
            pytest.fail("a third turn was admitted")
        with second.turn(backend, impatient):
            assert first is second


@pytest.mark.parametrize(
    ("kind", "characters", "long"), [("prose", 2, 1), ("prose", 2560, 10), ("led", 2, 32), ("call", 2, 32)]
)
def test_a_turn_has_the_backend_to_itself_except_while_it_writes_at_length(impatient, kind, characters, long):
    backend, question = TwoAtOnce(), Scoring("Go", ["on"], impatient)
    admission = admission_to(backend)
    with admission.turn(backend, impatient) as first:
        if kind == "led":
            first.score(question)
        answer = first.generate(Job("x" * characters, 1000, grammar=series("call") if kind == "call" else Prose()))
        for _ in range(long):
            next(answer)
        with admission.turn(backend, impatient) as second:
            with pytest.raises(Cancelled):
                second.score(question)
            next(answer)
        with admission.turn(backend, impatient) as third:
            assert third.score(question) == [-1.0] and next(answer).text
            with pytest.raises(Cancelled):
                first.score(question)
        assert first.score(question) == [-1.0]


def test_a_line_admits_in_order_of_arrival():
    line, order = Line(), []

    def enter(number, stack, place):
        with stack:
            line.wait(place)
            order.append(number)

    stacks = [ExitStack() for _ in range(6)]
    places = [stack.enter_context(line.place(threading.Event())) for stack in stacks]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(enter, range(6)[::-1], stacks[::-1], places[::-1]))
    assert order == [0, 1, 2, 3, 4, 5]


def test_a_place_that_lets_others_pass_is_first_again_once_it_is_ready(impatient):
    line, ready = Line(), threading.Event()
    with line.place(impatient) as first:
        line.wait(first)
        line.let_pass(first, until=ready.is_set)
        with line.place(impatient) as second:
            assert line.wait(second)
        ready.set()
        with pytest.raises(Cancelled), line.admitted(impatient):
            pytest.fail("a later place went first")
        assert line.wait(first)
