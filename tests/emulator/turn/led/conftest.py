import pytest

from rawcall import Emulator

from .weak_model import WEIGHTS, WeakModel


@pytest.fixture
def led(monkeypatch):
    monkeypatch.setattr("rawcall.turn.settings.default_weights", lambda _: WEIGHTS)

    def emulator(*drafts, beliefs=None, readings=(), **options):
        return Emulator(WeakModel(drafts, beliefs or {}, readings), **options)

    return emulator
