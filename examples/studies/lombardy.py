"""Five tuned learners and their stacks, as in the Lombardy study. It needs soilscape[cubist].

Unlike the study: meta-learners see only held-out predictions; a stack with non-negative weights competes
with its linear and boosted ones; and after a log the map is the mean, not the median.
"""

from study import inputs, meuse_layers, parse, parser, step

options = parser(__doc__, repeats=3)
options.add_argument("--transform", default="none", choices=["none", "log", "sqrt"])
options.add_argument(
    "--folds", type=int, default=5, help="of the validation (5); the study's 10 take 7 times as long"
)
options.add_argument("--budget", type=int, default=4, help="settings tried for each learner (4)")
given = parse(options, **meuse_layers("dist", "ffreq", "soil"), target="zinc")
survey = inputs(given, "points", "target", "crs", "covariates", "categorical", "legends", "transform")

step(given.out / "explore", "explore", **survey)

forest, boosting = {"name": "rf", "trees": given.trees}, {"name": "gbm", "trees": given.trees}
learners = {"cubist": "cubist", "gbm": boosting, "linear": {"name": "linear", "penalty": 0}}
learners |= {"rf": forest, "svm": "svm"}
tuned = {name: {"name": "tune", "method": one, "budget": given.budget} for name, one in learners.items()}
stack = {"name": "stack", "methods": list(tuned.values())}
methods = tuned | {
    "stack": stack,
    "linear stack": stack | {"meta": learners["linear"]},
    "boosted stack": stack | {"meta": boosting},
    "rf and kriging": {"name": "regression-kriging", "method": forest},
}
folds = {"scheme": "kfold", "folds": given.folds}
step(
    given.out / "compare",
    "compare",
    **survey,
    methods=list(methods.values()),
    names=list(methods),
    validation=folds | {"repeats": given.repeats},
)

# Its report has the members' weights, and the correlation among them.
step(given.out / "map", "ensemble", **survey, methods=stack["methods"], validation=folds)
