import pytest

from pnlm.common.phrasing import LONGEST_QUOTATION, fixed, points, quoted, signed


@pytest.mark.parametrize(
    ("value", "shown"),
    [(0, "0"), (4.6e-5, "≈0"), (-1e-30, "≈0"), (0.001, "+0.0010"), (-0.046, "−0.046"), (12345.678, "+12,345.68")],
)
def test_a_signed_number_has_no_exponent(value, shown):
    assert signed(value) == shown


def test_a_number_that_rounds_to_zero_has_no_sign():
    assert [fixed(-4.6e-5), fixed(-0.25), fixed(-4.6e-5, ".1%")] == ["0.000", "−0.250", "0.0%"]


def test_points_are_whole():
    assert [points(share) for share in (0.414, 0.01, 1e-9)] == ["41 points", "1 point", "under 1 point"]


def test_a_quotation_is_cut_between_words_where_there_are_any():
    assert quoted("Good,\n really.") == "“Good, really”"
    assert quoted("wonderful, " * 20).endswith(" wonderful…”")
    assert LONGEST_QUOTATION / 2 < len(quoted("a " + "好" * 200)) <= LONGEST_QUOTATION
