"""The plain signs that a message rules a value out."""

import pytest

from rawcall.aids.exclusions import flag_stance, is_for_excluding, rules_out


@pytest.mark.parametrize(
    "said",
    [
        "any fabric but silk",
        "Anything but the silk one",
        "wool instead of silk",
        "I don’t want it in silk",
        "dont use silk",
        "Wool, NOT SILK.",
        "bitte keine Seide und nicht silk",
    ],
)
def test_a_choice_is_ruled_out(said):
    assert rules_out(said, "silk", "fabric", is_a_choice=True)


@pytest.mark.parametrize(
    "said",
    [
        "no rush, silk",
        "it's not for me so use silk",
        "don't forget to make it silk",
        "nothing but silk",
        "why not silk",
        "not wool but silk",
        "not silk. Oh well, silk after all",
        "not silky",
    ],
)
def test_a_choice_beside_a_denial_may_be_wanted(said):
    assert not rules_out(said, "silk", "fabric", is_a_choice=True)


@pytest.mark.parametrize(
    ("said", "is_ruled_out"),
    [("4 rather than room 9", True), ("not in room 9", True), ("it's not working in room 9", False), ("no 9", False)],
)
def test_any_other_value_must_follow_the_denial_at_once(said, is_ruled_out):
    assert rules_out(said, 9, "room", is_a_choice=False) == is_ruled_out


@pytest.mark.parametrize(
    ("said", "key", "stance"),
    [
        ("keep a backup", "keep_backup", 1),
        ("never without a backup", "keep_backup", 1),
        ("no need for a backup", "keep_backup", -1),
        ("not a dry run", "dry_run", -1),
        ("captions off please", "captions", -1),
        ("build it without the cache", "no_cache", 1),
        ("use the cache", "no_cache", -1),
        ("not now", "keep_backup", 0),
    ],
)
def test_the_stance_towards_a_flag(said, key, stance):
    assert flag_stance(said, key) == stance


def test_a_parameter_may_be_for_what_is_not_wanted():
    assert is_for_excluding("find_recipes", "excludeIngredient", "")
    assert is_for_excluding("unsubscribe", "list", "")
    assert not is_for_excluding("order_coffee", "option", "The office that pays")
