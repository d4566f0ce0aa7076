import numpy as np
import pytest
from scipy.spatial import KDTree

from soilscape import InputError
from soilscape.core.validation.schemes import NEVER, Layout, Validation, plan_folds

RNG = np.random.default_rng(0)
MAP = RNG.uniform(0, 1000, (2000, 2))
EVEN = RNG.uniform(0, 1000, (150, 2))
CLUSTERED = (RNG.uniform(0, 1000, (15, 1, 2)) + RNG.normal(0, 10, (15, 10, 2))).reshape(-1, 2)


def plan(xy=EVEN, copies=1, notes=None, **validation):
    xy, sites = np.tile(xy, (copies, 1)), np.tile(np.arange(len(xy)), copies)
    columns = {"farm": [str(site % 7) for site in sites], "fold": [str(row % 4) for row in range(len(xy))]}
    layout = Layout(xy, sites, xy[:, 0], np.arange(len(xy)) + 1, columns.__getitem__, MAP)
    return plan_folds(Validation(**validation), layout, 1, ([] if notes is None else notes).append)


def held_out_distance(xy, folds):
    return np.median(
        np.concatenate([KDTree(xy[folds != f]).query(xy[folds == f])[0] for f in np.unique(folds)])
    )


@pytest.mark.parametrize("xy", [EVEN, CLUSTERED], ids=["even", "clustered"])
@pytest.mark.parametrize(
    "validation",
    [
        *({"scheme": scheme, "repeats": 3} for scheme in ("auto", "kfold", "holdout", "blocks", "knndm")),
        {"scheme": "loo"},
        {"scheme": "groups", "column": "farm", "folds": 3, "repeats": 3},
        {"scheme": "folds", "column": "fold"},
    ],
    ids=lambda validation: validation["scheme"],
)
def test_no_site_straddles_folds_and_repeats_differ(xy, validation):
    folds = plan(xy, copies=2, **validation).folds
    assert (folds[:, :150] == folds[:, 150:]).all()
    assert len(np.unique(folds, axis=0)) == validation.get("repeats", 1)


def test_moving_samples_to_their_sites_fold_is_noted():
    notes = []
    plan(copies=2, notes=notes, scheme="folds", column="fold")
    assert "rows 151-300 moved" in notes[0]


def test_random_folds_are_equal_and_each_spans_the_target():
    folds = plan(scheme="kfold").folds[0]
    assert np.bincount(folds).tolist() == [30] * 5
    assert sorted(folds[np.argsort(EVEN[:, 0])[-5:]]) == [0, 1, 2, 3, 4]


def test_the_default_on_even_samples_gives_the_folds_of_kfold():
    assert (plan(scheme="auto").folds == plan(scheme="kfold").folds).all()


def test_a_holdout_takes_its_share():
    assert (plan(scheme="holdout", fraction=0.2).folds != NEVER).sum() == 30


def test_groups_get_a_fold_each():
    folds = plan(scheme="groups", column="farm").folds[0]
    assert len(set(zip(folds, np.arange(150) % 7, strict=True))) == len(set(folds)) == 7


def test_blocks_stay_whole():
    folds = plan(scheme="blocks", block_size=250).folds[0]
    blocks = [tuple(block) for block in (EVEN - EVEN.min(axis=0)) // 250]
    assert len(set(zip(blocks, folds, strict=True))) == len(set(blocks))


def test_auto_takes_random_folds_for_even_samples_and_says_so():
    chosen = plan(EVEN)
    assert chosen.scheme == "kfold"
    assert "not clustered" in chosen.description


def test_auto_holds_clustered_samples_out_as_far_as_the_map_is():
    chosen, wanted = plan(CLUSTERED), np.median(KDTree(CLUSTERED).query(MAP)[0])
    assert chosen.scheme == "knndm"
    assert held_out_distance(CLUSTERED, chosen.folds[0]) == pytest.approx(wanted, rel=0.35)
    assert held_out_distance(CLUSTERED, plan(CLUSTERED, scheme="kfold").folds[0]) < wanted / 10


def test_too_few_groups_are_refused_with_the_counts():
    with pytest.raises(InputError, match=r"10 folds need .* there are 7"):
        plan(scheme="groups", column="farm", folds=10)
