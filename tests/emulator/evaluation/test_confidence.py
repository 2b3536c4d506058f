import pytest

from rawcall.evaluation.confidence import summarise_confidence


@pytest.mark.parametrize(
    ("calls", "auc", "gap"),
    [
        ([(1.0, True), (0.0, False)], 1, 0),
        ([(0.0, True), (1.0, False)], 0, 1),
        ([(0.75, True)] * 3 + [(0.75, False)], 0.5, 0),
        ([(0.1, False), (0.4, False), (0.35, True), (0.8, True)], 0.75, 0.3375),
        ([(0.9, True)], None, 0.1),
    ],
)
def test_auc_and_mean_gap(calls, auc, gap):
    summary = summarise_confidence(calls)
    assert (summary["auc"], summary["mean_gap"]) == (auc, pytest.approx(gap))


def test_a_call_without_a_confidence_passes_only_at_zero():
    summary = summarise_confidence([(None, True), (0.5, False)])
    assert [(row["passed"], row["right"]) for row in summary["thresholds"][:2]] == [(2, 1), (1, 0)]
    assert summary["unrated"] == 1 and summarise_confidence([(None, True)]) is None
