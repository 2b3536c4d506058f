"""The names that a system text lists."""

import pytest

from rawcall.aids.lists import Lists
from rawcall.aids.slots import Slot

SYSTEM = "You run a farm.\nFields: Orchard, Роща, 果园\nGates:\n- Orchard Gate (iron)\n- Lane Gate (wood)"
FIELD, NOTE = (Slot(key, "", {"string"}, [], False, False, "", [], (), False, (0, 0)) for key in ("field", "note"))


@pytest.mark.parametrize(
    ("said", "named"),
    [
        ("open the orchard gate", ["Orchard Gate"]),
        ("open the orchard gate and mow the orchard", ["Orchard Gate", "Orchard"]),
        ("open the orchard gates", ["Orchard"]),
        ("open the lane gates", ["Lane Gate"]),
        ("close the orchardgates", ["Orchard"]),
        ("закрой ворота в роще", ["Роща"]),
        ("给果园浇水", ["果园"]),
        ("paint the iron gates in the fields", []),
    ],
)
def test_a_request_names_an_item_in_any_form_but_not_as_a_part_of_another(said, named):
    assert Lists(SYSTEM, said).named == named


def test_an_item_in_the_middle_of_a_long_list_is_found():
    system = "Fields: " + ", ".join(f"Plot {number:04}" for number in range(2000))
    assert Lists(system, "mow plot 1000").named == ["Plot 1000"]


def test_a_value_can_be_lacking_only_from_a_list_that_is_about_its_parameter():
    lists = Lists(SYSTEM, "")
    assert lists.lacks(FIELD, "Moor")
    assert not lists.lacks(FIELD, "orchard")
    assert not lists.lacks(NOTE, "Moor")
    assert not Lists("Never speak of these things about the field: weeds, stones", "").lacks(FIELD, "Moor")


def test_a_choice_is_contradicted_only_by_another_that_a_named_item_is_listed_with():
    material = Slot("material", "", {"string"}, ["iron", "wood"], False, False, "", [], (), False, (0, 0))
    lists = Lists(SYSTEM, "paint the lane gate")
    assert [lists.contradicts(material, it) for it in material.choices] == [True, False]
    assert not Lists(SYSTEM, "paint the orchard").contradicts(material, "iron")
