from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quietscan.data.splits import later_folds, share_out, split_patients, spread
from quietscan.errors import QuietscanError

SHARES = {"train": 0.7, "val": 0.15, "test": 0.15}


@given(st.sets(st.text(max_size=4), min_size=3, max_size=40), st.randoms(use_true_random=False))
def test_splits_cover_everyone_whatever_their_order(patients, random):
    listed = [*patients, *patients]
    random.shuffle(listed)
    sides = split_patients(listed, SHARES, 0)
    assert list(sides.items()) == list(split_patients(sorted(patients), SHARES, 0).items())
    assert (set(sides), set(sides.values())) == (patients, set(SHARES))


def test_shares_and_seed():
    patients = [str(n) for n in range(100)]
    sides = split_patients(patients, SHARES, 0)
    assert Counter(sides.values()) == {"train": 70, "val": 15, "test": 15}
    assert sides != split_patients(patients, SHARES, 1)
    with pytest.raises(QuietscanError, match="need 3 patients or more, but the scans hold 2"):
        split_patients("ab", SHARES, 0)


@given(st.integers(0, 300), st.lists(st.integers(1, 60), min_size=1, max_size=9))
def test_slices_are_shared_as_equally_as_possible(total, sizes):
    counts = share_out(total, sizes)
    assert sum(counts) == min(total, sum(sizes))
    assert all(c == s or max(counts) - 1 <= c < s for c, s in zip(counts, sizes, strict=True))
    assert all(
        len(set(spread(c, s)) & set(range(s))) == c for c, s in zip(counts, sizes, strict=True)
    )


@given(st.integers(3, 60), st.integers(1, 9), st.integers(1, 9), st.integers(1, 12))
def test_folds_keep_the_splits_sizes_and_hold_nobody_out_twice(count, val, test, folds):
    sides = split_patients(map(str, range(count)), {"train": 10, "val": val, "test": test}, 0)
    try:
        every = [sides, *later_folds(sides, folds)]
    except QuietscanError:
        assert folds * max([*sides.values()].count(side) for side in ("val", "test")) > count
        return
    assert len(every) == folds
    assert all(
        f.keys() == sides.keys() and sorted(f.values()) == sorted(sides.values()) for f in every
    )
    for side in ("val", "test"):
        held_out = [patient for fold in every for patient in fold if fold[patient] == side]
        assert len(set(held_out)) == len(held_out)
