import pytest
from numpy.testing import assert_allclose

from soilscape import InputError
from soilscape.core.trees.features import magnitude
from soilscape.testing import made_samples
from tests.core.trees.cases import CLASS_SETS, in_columns, probes, run_ebergoetzen, with_classes


def both(context, samples, **parameters):
    method = context.method("rf", **parameters)
    model = method.fit(samples, context)
    return model, method.grow(model.features(samples), samples, method.arguments(samples, context))


def test_values_are_scikit_learns(context):
    samples = made_samples()
    model, forest = both(context, samples, trees=120)
    expected = forest.predict(model.features(probes())) * magnitude(samples.target)
    assert_allclose(model.predict(probes()).mean, expected, rtol=1e-12)


@pytest.mark.parametrize("present", CLASS_SETS)
@pytest.mark.parametrize("node_size", [1, 20])
def test_probabilities_are_scikit_learns(context, present, node_size):
    model, forest = both(context, with_classes(present), trees=30, node_size=node_size)
    expected = in_columns(forest.predict_proba(model.features(probes())), present)
    assert_allclose(model.predict(probes()).mean, expected, rtol=1e-12)


@pytest.mark.parametrize(("task", "node_size", "distinct"), [("values", 5, 4), ("classes", 1, 2)])
def test_defaults_are_rangers_and_reach_the_trees(context, task, node_size, distinct):
    samples = made_samples(task)
    samples = samples.extend(list("abcdefg"), samples.values[:, [0] * 7])
    model, forest = both(context, samples, trees=2)
    assert model.details() == {"covariates_per_split": 3, "node_size": node_size}
    assert {(tree.max_features_, tree.min_samples_split) for tree in forest} == {(3, distinct)}


def test_says_when_there_are_fewer_covariates_than_a_split_asks_for(context):
    model = context.method("rf", trees=2, covariates_per_split=10).fit(made_samples(), context)
    assert model.details()["covariates_per_split"] == 3
    assert "has 3 covariates" in model.notes()[0]


def test_refuses_an_endless_forest(context):
    with pytest.raises(InputError, match="10000"):
        context.method("rf", trees=10**9)


@pytest.mark.slow
def test_nears_rangers_kappa_on_ebergoetzen_soil_type(run, shared):
    metrics = run_ebergoetzen(run, shared, "soiltype", "rf")
    assert metrics["n"] == 2554
    assert metrics["scores"]["kappa"] >= 0.294
