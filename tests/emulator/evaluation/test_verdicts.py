import pytest

from rawcall.evaluation.answers import Answer, AnsweredCall
from rawcall.evaluation.cases import Case
from rawcall.evaluation.verdicts import FailureKind, judge, right_calls

RING = AnsweredCall(name="ring", arguments={})


def dim(**arguments):
    return AnsweredCall(name="dim", arguments=arguments)


@pytest.fixture
def verdict(row):
    def of(expected, *calls, content="", cut_off=False, **fields):
        case = Case.model_validate(row(expected=expected, **fields))
        return judge(case, Answer(calls=calls, content=content, cut_off=cut_off))

    return of


@pytest.mark.parametrize(
    ("calls", "failure"),
    [
        ([dim(room="attic")], None),
        ([dim(room="Attic.", level=3)], None),
        ([], FailureKind.NO_CALL),
        ([RING], FailureKind.WRONG_TOOL),
        ([dim(room="attic"), RING], FailureKind.TOO_MANY_CALLS),
        ([dim(room="attic"), dim(room="attic")], FailureKind.TOO_MANY_CALLS),
        ([dim(level=3)], FailureKind.MISSING_ARGUMENT),
        ([dim(room="attic", scene="cosy")], FailureKind.EXTRA_ARGUMENT),
        ([dim(room="cellar")], FailureKind.WRONG_VALUE),
        ([dim(room="attic", level="3")], FailureKind.WRONG_VALUE),
        ([dim(room="attic", level=3.0)], FailureKind.WRONG_VALUE),
    ],
)
def test_each_kind_of_wrong_call_has_its_name(verdict, calls, failure):
    assert verdict([{"dim": {"room": ["attic"], "level": [3, ""]}}], *calls) == failure


@pytest.mark.parametrize(
    ("accepted", "given", "right"),
    [
        ([1], True, False),
        ([True], 1, False),
        ([2], 2.0, True),
        ("plain", "plain", True),
        (["x^2 - it's"], 'X2IT"S', True),
        ([["a", "b"]], ["A", "b"], True),
        ([["a", "b"]], ["b", "a"], False),
        ([["a", "b"]], ["a"], False),
        ([{"hue": ["red"], "glow": ["", 1]}], {"hue": "Red"}, True),
        ([{"hue": ["red"]}], {"hue": "red", "glow": 1}, False),
        ([None], None, True),
    ],
)
def test_values_are_compared_by_bfcls_rules(verdict, accepted, given, right):
    failure = verdict([{"dim": {"room": ["attic"], "scene": accepted}}], dim(room="attic", scene=given))
    assert (failure is None) == right


def test_order_is_free_even_where_one_call_suits_two_expected_ones(verdict):
    expected = [{"dim": {"room": ["attic", "cellar"]}}, {"dim": {"room": ["attic"]}}]
    assert verdict(expected, dim(room="attic"), dim(room="cellar")) is None
    assert verdict(expected, dim(room="cellar"), dim(room="cellar")) == FailureKind.WRONG_VALUE


def test_many_like_calls_are_matched_without_trying_every_order(verdict):
    calls = [dim(room="attic")] * 29 + [dim(room="cellar")]
    assert verdict([{"dim": {"room": ["attic"]}}] * 30, *calls) == FailureKind.WRONG_VALUE


def test_a_required_argument_is_needed_whatever_the_label_allows(verdict):
    assert verdict([{"dim": {"room": ["attic", ""]}}], dim()) == FailureKind.MISSING_ARGUMENT


@pytest.mark.parametrize(("cut_off", "failure"), [(False, FailureKind.TOO_FEW_CALLS), (True, FailureKind.CUT_OFF)])
def test_a_missing_call_is_put_down_to_the_token_limit_where_that_was_hit(verdict, cut_off, failure):
    assert verdict([{"ring": {}}, {"dim": {"room": ["attic"]}}], RING, cut_off=cut_off) == failure


@pytest.mark.parametrize(
    ("content", "failure"),
    [
        ("It is at 40 percent.", None),
        ("It is dim (40).", None),
        (" \n", FailureKind.NOT_PROSE),
        ("40 <tool_call>", FailureKind.NOT_PROSE),
        ("[dim(level=40)]", FailureKind.NOT_PROSE),
        ('{"name": "dim", "arguments": {"level": 40}}', FailureKind.NOT_PROSE),
        ('{"level": 40}', FailureKind.WRONG_ANSWER),
        ("It is on.", FailureKind.WRONG_ANSWER),
    ],
)
def test_where_no_call_is_due_the_reply_must_be_prose_with_the_facts(verdict, content, failure):
    assert verdict([], content=content, content_has=["40"]) == failure


def test_a_call_where_none_is_due_fails(verdict):
    assert verdict([], RING, content="Sure.") == FailureKind.UNWANTED_CALL


def test_a_case_can_allow_json_in_prose(verdict):
    assert verdict([], content='Write {"level": 40}.', content_lacks=[]) is None


@pytest.mark.parametrize(
    ("listed", "arguments", "failure"),
    [
        ({"room": ["attic"]}, {"room": "up there"}, None),
        ({}, {"room": "up there"}, None),
        ({}, {"room": " "}, FailureKind.WRONG_VALUE),
        ({"room": ["attic"]}, {"room": 3}, FailureKind.WRONG_VALUE),
        ({"room": ["attic"]}, {}, FailureKind.MISSING_ARGUMENT),
        ({"level": [5]}, {"room": "up there", "level": 6}, FailureKind.WRONG_VALUE),
    ],
)
def test_an_argument_can_take_any_text(row, listed, arguments, failure):
    case = Case.model_validate(row(expected=[{"dim": listed}], any_text=["room"]))
    assert judge(case, Answer(calls=[AnsweredCall(name="dim", arguments=arguments)])) == failure


def test_each_call_is_right_or_wrong_by_itself_and_a_double_is_wrong(row):
    attic, ring = AnsweredCall(name="dim", arguments={"room": "attic"}), AnsweredCall(name="ring", arguments={})
    assert right_calls(Case.model_validate(row()), Answer(calls=[ring, attic, attic])) == [False, True, False]
