from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import prepared, sides, write_classes

from edgekiln.data.index import Sample
from edgekiln.data.splits import assign
from edgekiln.errors import DataError
from edgekiln.settings.schema import Preparation
from edgekiln.tasks import task_for


def split(samples, **options):
    splits, _ = assign([[sample] for sample in samples], Preparation(**options))
    return {sample: name for name, members in splits.items() for sample in members}


def samples(count, label="a", **fields):
    return [
        Sample(f"{label}{n}", f"{label}/{n}", (label,), **{key: of(n) for key, of in fields.items()})
        for n in range(count)
    ]


def test_shares_are_70_15_15_and_stay_put_as_images_are_added():
    few, many = split(samples(500)), split(samples(4000))
    assert few.items() <= many.items()
    assert [Counter(many.values())[name] / 4000 for name in ("train", "val")] == pytest.approx([0.7, 0.15], abs=0.02)


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(st.lists(st.integers(3, 12), min_size=2, max_size=5), st.integers(0, 1000))
def test_every_class_of_three_is_in_every_split_whatever_the_order(sizes, seed):
    everything = [sample for label, size in enumerate(sizes) for sample in samples(size, f"c{label}-")]
    where = split(everything, seed=seed)
    assert len(where) == len(everything) and where == split(everything[::-1], seed=seed)
    assert len({(sample.labels, name) for sample, name in where.items()}) == 3 * len(sizes)


def test_a_group_and_the_groups_that_share_its_pictures_stay_together():
    everything = samples(200, group=lambda n: f"patient{n // 10}")
    families = [[everything[0], everything[199]], *([sample] for sample in everything[1:199])]
    for seed in range(10):
        splits, _ = assign(families, Preparation(seed=seed))
        where = {(sample.group.replace("19", "0"), name) for name, members in splits.items() for sample in members}
        assert len(where) == 19


@pytest.mark.parametrize(("kept", "drawn"), [("val", "test"), ("test", "val")])
def test_users_split_is_kept_and_the_missing_one_comes_from_train(kept, drawn):
    where = split(samples(100, split=lambda n: kept if n < 30 else "train"))
    assert {(s.split, name) for s, name in where.items()} == {(kept, kept), ("train", "train"), ("train", drawn)}


@pytest.mark.parametrize(("cuts", "counts"), [(None, [14, 3, 3]), (("2026-03-11", "2026-03-19"), [10, 8, 2])])
def test_cut_in_time_trains_on_the_past(cuts, counts):
    where = split(samples(20, time=lambda n: f"2026-03-{n + 1:02}"), time_cuts=cuts)
    names = [where[sample] for sample in sorted(where, key=lambda sample: sample.time)]
    assert names == ["train"] * counts[0] + ["val"] * counts[1] + ["test"] * counts[2]


def test_ambiguous_date_is_refused():
    with pytest.raises(DataError, match='"01/02/2026" is not a time that reads one way'):
        split(samples(5, time=lambda n: "01/02/2026"))


def test_too_few_groups_is_an_error_not_a_leak():
    with pytest.raises(DataError, match="no image is left for"):
        split(samples(50, group=lambda n: str(n % 2)))


def test_group_comes_from_a_column_or_a_pattern(tmp_path):
    source = write_classes(tmp_path / "source", 40)
    rows = [f"{path.relative_to(source)},{path.parent.name},{path.stem[-1]}" for path in source.glob("*/*")]
    (source / "labels.csv").write_text("\n".join(["file,label,Lot (id)", *rows]))
    by_column = sides(prepared(source / "labels.csv", tmp_path / "a", group="lot (id)"))
    assert by_column == sides(prepared(source, tmp_path / "b", group=r"(\d)\.png"))
    assert len({(name[-5], side) for name, side in by_column.items()}) == 10


def test_imbalance_makes_each_class_count_equally(tmp_path):
    source = write_classes(tmp_path / "source", 5)
    dataset = prepared(write_classes(source, 90, {"red": (220, 40, 40)}), tmp_path)
    always_red = np.tile([0, 0, 1.0], (len(dataset["val"]), 1))
    score = task_for(dataset.prepared).measure(always_red, dataset["val"]).score
    assert (score.metric, score.value) == ("balanced accuracy", pytest.approx(1 / 3))


def test_time_cuts_the_missing_split_from_the_newest_of_train():
    where = split(
        samples(25, time=lambda n: str(1701011200123 + 10**8 * n), split=lambda n: "train" if n < 20 else "test")
    )
    assert [where[s] for s in sorted(where, key=lambda s: s.time)] == ["train"] * 17 + ["val"] * 3 + ["test"] * 5
