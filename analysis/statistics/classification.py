"""Section 5.2: telling easy pairs from hard ones by the three features."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import binomtest

from .basis import Basis
from .modes import Clusters
from .needs import need, need_count

FOLDS = 10
MIN_IN_CLASS = 6  # scenes: QDA fits a covariance of three features to each class, less a fold
FEATURES = ("change magnitude", "salience imbalance", "user experience")
TREE = "Four-node tree"


@dataclass(frozen=True)
class Accuracy:
    model: str
    accuracy: float
    low: float
    high: float
    balanced: float  # the mean of the two classes' accuracies
    p_value: float  # of doing so well by always naming the larger class


@dataclass(frozen=True)
class Classification:
    pairs: int
    majority_rate: float
    models: list[Accuracy]
    hard_rules: list[str]  # the tree's, fitted to every pair


def classifiers() -> dict[str, Any]:
    from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC
    from sklearn.tree import DecisionTreeClassifier

    scaled = {
        "QDA": QuadraticDiscriminantAnalysis(reg_param=1e-3),  # a class may be constant in a feature
        "SVM": SVC(),
        "Two-neuron network": MLPClassifier((2,), "tanh", solver="lbfgs", alpha=0.1, max_iter=100, random_state=0),
    }
    tree = DecisionTreeClassifier(max_leaf_nodes=5, random_state=0)
    return {name: make_pipeline(StandardScaler(), model) for name, model in scaled.items()} | {TREE: tree}


def classify(basis: Basis, clusters: Clusters) -> Classification:
    known = np.isfinite(basis.difficulty_s)
    hard = clusters.hard[known]
    scenes, features = basis.sample.scenes[known], basis.pair_features[known]
    sizes = [len(np.unique(scenes[each])) for each in (hard, ~hard)]
    need_count(min(sizes), MIN_IN_CLASS, "scenes in the smaller cluster")
    need_count(max(sizes), FOLDS, "scenes in the larger cluster")
    used = np.ptp(features, axis=0) > 0
    need(used.any(), "pairs that differ in their features")
    features, names = features[:, used], [name for name, varied in zip(FEATURES, used, strict=True) if varied]

    from sklearn.exceptions import ConvergenceWarning
    from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict

    majority_rate, models, results = float(max(hard.mean(), 1 - hard.mean())), classifiers(), []
    # Kish's effective number: the pairs of one scene may well be all right or all wrong.
    independent = round(len(scenes) ** 2 / int((np.bincount(scenes) ** 2).sum()))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The least populated class")  # a fold may then lack it, which is harmless
        folds = list(StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0).split(features, hard, scenes))
        fewest = min(np.bincount(hard[train], minlength=2).min() for train, _ in folds)
        need_count(int(fewest), len(FEATURES) + 1, "pairs of each cluster to train on in every fold")
        for name, model in models.items():
            right = cross_val_predict(model, features, hard, cv=[fold for fold in folds if len(fold[1])]) == hard
            count = round(right.mean() * independent)
            low, high = binomtest(count, independent).proportion_ci(method="wilson")
            p_value = float(binomtest(count, independent, majority_rate, "greater").pvalue)
            balanced = float(right[hard].mean() + right[~hard].mean()) / 2
            results.append(Accuracy(name, float(right.mean()), float(low), float(high), balanced, p_value))
    rules = list(_hard_rules(models[TREE].fit(features, hard).tree_, names, 0, {}))
    return Classification(len(hard), majority_rate, results, rules)


def _hard_rules(tree: Any, names: list[str], node: int, limits: dict[str, float]) -> Iterator[str]:
    """A deeper limit on a feature is the tighter one, and replaces the other."""
    if tree.children_left[node] < 0:
        if tree.value[node, 0].argmax():
            rule = " and ".join(f"{test} {limit:.4g}" for test, limit in sorted(limits.items()))
            yield f"{rule or 'always'} ({tree.n_node_samples[node]} of the pairs)"
        return
    for sign, child in (("≤", tree.children_left[node]), (">", tree.children_right[node])):
        yield from _hard_rules(
            tree, names, child, limits | {f"{names[tree.feature[node]]} {sign}": tree.threshold[node]}
        )
