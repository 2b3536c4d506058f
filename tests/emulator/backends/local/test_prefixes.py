"""A saved state that nothing has come back to leaves memory, if it is soon had again."""

import numpy as np
import pytest

from rawcall.backends.local.disk import DiskCache
from rawcall.backends.local.prefixes import Outline, Snapshot, SnapshotStore


def snapshot(tokens, base=None):
    return Snapshot(Outline(np.array(tokens, dtype=np.int32), 0, ()), np.zeros(8, dtype=np.uint8), {}, base)


BASE = snapshot(range(200))
QUESTION, CONVERSATION = snapshot(range(240), BASE), snapshot(range(1000, 1300))


def is_kept(saved, store, later=47, recurs=False):
    store.add(saved, recurs)
    for other in range(later):
        store.add(snapshot([*range(200), 5000 + other], BASE), recurs=True)
    return store.holds(saved.outline.tokens)


@pytest.mark.parametrize(("later", "recurs", "kept"), [(46, False, True), (47, False, False), (47, True, True)])
def test_a_short_one_goes_once_it_is_stale(later, recurs, kept):
    assert is_kept(QUESTION, SnapshotStore(10**6), later, recurs) is kept


@pytest.mark.parametrize(("in_a_file", "kept"), [(0, True), (200, True), (290, False), (300, False)])
def test_a_long_one_goes_only_if_a_file_holds_nearly_all_of_it(tmp_path, monkeypatch, in_a_file, kept):
    monkeypatch.setattr("rawcall.backends.local.disk._LEFT_FREE", 0)
    disk = DiskCache(tmp_path / "prompts", "model", 10**6, 4096)
    disk.save(snapshot(CONVERSATION.outline.tokens[:in_a_file].tolist() or [7]))
    disk.wait()
    disk.outlines()
    assert is_kept(CONVERSATION, SnapshotStore(10**6, disk.holds)) is kept


def test_with_no_disk_a_long_one_stays():
    assert is_kept(CONVERSATION, SnapshotStore(10**6))
