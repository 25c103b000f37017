import numpy as np
import pytest

from jeffreys.data.factors import Factor, distinct, in_order, recode


@pytest.mark.parametrize("levels", [2, 30])
@pytest.mark.parametrize("keep_missing", [False, True])
def test_cells_are_numbered_in_the_order_of_the_levels(levels, keep_missing):
    codes = np.random.default_rng(0).integers(-1, levels, (3, 40))
    factors = [recode(row, range(levels)) for row in codes]
    rows = [tuple(levels if code < 0 else code for code in row) for row in codes.T]
    cells = sorted({row for row in rows if keep_missing or levels not in row})
    crossing = Factor.cross(factors, keep_missing=keep_missing)
    assert crossing.codes.tolist() == [cells.index(row) if row in cells else -1 for row in rows]
    assert crossing.size == len(cells)


def test_the_whole_grid_keeps_empty_cells():
    factor = Factor(np.array([0, 1, -1]), ("a", "b"))
    crossing = Factor.cross([factor, factor], keep_empty=True)
    assert (crossing.codes.tolist(), crossing.size) == ([0, 3, -1], 4)


def test_reordering_and_renaming_keep_the_unused_categories():
    factor = recode(np.array([0, 1]), ["c", "a"], ["a", "b", "c"], ordinal=True)
    assert factor.reordered(["c"]).all_levels == ("c", "a", "b")
    renamed = factor.renamed(["z", None])
    assert (renamed.codes.tolist(), renamed.all_levels, renamed.ordinal) == (
        [-1, 0],
        ("z", "b"),
        True,
    )


@pytest.mark.parametrize("kind", [str, int, float, object])
@pytest.mark.parametrize("levels", [2, 17, 5000])
def test_distinct_values_rebuild_the_column(kind, levels):
    values = np.sort(np.random.default_rng(0).integers(levels, size=9000)).astype(kind)
    codes, found = distinct(values)
    assert [found[code] for code in codes] == values.tolist()
    assert len(found) == len(set(values.tolist()))


def test_numbers_come_first_by_value_and_then_words_by_letter():
    words = ["1:30", "10/2", "B", "a", "e", "inf", "nan", "t1", "user_10", "user_9"]
    numbers = ["-3", ".5", "01", "1", "1.0", "2", "1E1", "1e1", "11"]
    mixed = np.random.default_rng(0).permutation(2 * (words + numbers)).tolist()
    assert in_order(mixed) == (*numbers, *sorted(words))
    assert in_order(mixed, ["t1", "absent", "2"])[:3] == ("t1", "2", "-3")
