"""The paper's Tables 1 to 3, the noise ceiling and the classification."""

from dataclasses import astuple
from functools import partial
from itertools import product

import numpy as np
from matplotlib.figure import Figure as Canvas

from ..statistics.ceiling import HALVINGS, Ceiling
from ..statistics.classification import FEATURES, FOLDS, TREE
from ..statistics.correlation import KINDS
from ..statistics.needs import Missing
from ..statistics.prediction import MA, MEASURES, OURS, OURS_WITH_SPEED, Prediction
from ..statistics.regressors import EQUATION_5, SVR_MAX_ROWS
from ..statistics.single_features import EXPERIENCE, LEVELS, SAME_P, SingleFeatures
from .blocks import P_VALUE, Blocks, Column, Figure, Heading, Needs, Table
from .drawing import BLUE, GREY, ORANGE, log_scale, name_points, panels, tick
from .published import TABLE_1, TABLE_2, TABLE_3, THEIRS
from .subject import GAZE_SEARCH, Subject
from .words import listed, number, site_name

MAX_NAMED = 5
MA_OURS = (
    " The row for Ma et al. (2013) is flickerlab's own reading of their outline, not their equations or code: time "
    "falls exponentially with saliency times a fitted sum of differences in colour, texture and shape."
)
MA_ABSENT = " The paper's other baseline, Ma et al. (2013), is absent, since it needs the pictures of every pair."


def _level_names(subject: Subject) -> dict[str, str]:
    single = "Single times, adjusted" if subject.modelled else "Single times"
    return {"trial": single, "pair": f"Pairs' {subject.difficulty}s"}


def _pattern(measure: str) -> str:
    return ".1f" if measure == "RMSE" else ".2f"


def features_section(subject: Subject) -> Blocks:
    if isinstance(table := subject.findings.single_features, Missing):
        yield Needs("The table of single features", table.needs)
        return
    if subject.modelled:
        yield (
            "Single times are adjusted by the joint model: to the typical participant and position for the pictures' "
            "features, and likewise for the other two terms in the rows of age and experience, whose p values are the "
            "model's. A pair's mean position is left out, since an adaptive schedule makes it follow from difficulty."
        )
    names, columns = _level_names(subject), [Column("feature", "Feature")]
    rows: list[list[object]] = [[feature] for feature in table.features]
    bold = []
    for place, (level, kind) in enumerate(product(LEVELS, KINDS)):
        name = f"{level}_{kind.lower()}"
        columns += [Column(name, kind, ".2f", names[level]), Column(f"{name}_p", "p", P_VALUE, names[level])]
        columns += [Column(f"{name}_n"), Column(f"{name}_against_strongest_p")]
        columns.append(Column(f"{name}_published", "Theirs", ".2f", names[level]))
        for at, feature in enumerate(table.features):
            cell = table.columns[level, kind].get(feature)
            rows[at] += astuple(cell) if cell else [None] * 4
            rows[at].append(TABLE_1[feature][place] if feature in TABLE_1 else None)
            if cell and cell.p_value < SAME_P <= cell.against_best_p:
                bold.append((at, name))
    caption = (
        "The paper's Table 1: Pearson (PLCC) and Spearman (SROCC) correlations with detection time. Bold ones differ "
        f"from zero but not from their column's strongest (p < {SAME_P}). The p values come from permuting whole "
        "scenes, and for single times whole participants too. No p value is corrected for the number of features. "
        + THEIRS
    )
    yield Table("table-1-features", "Each feature alone", caption, columns, rows, bold)
    if shown := [name for name in table.pair_values if name in table.columns["pair", "SROCC"]]:
        caption = f"Each point is a pair: its {subject.difficulty} against one feature."
        draw = partial(_draw_features, subject, table, shown)
        yield Figure("features", "Features and difficulty", caption, draw, 0.4 + 1.9 * -(-len(shown) // 4))


def _draw_features(subject: Subject, table: SingleFeatures, shown: list[str], canvas: Canvas) -> None:
    for axes, name in zip(panels(canvas, len(shown), across=4, sharey=True), shown, strict=True):
        axes.plot(table.pair_values[name], subject.findings.difficulty_s, "o", color=BLUE, alpha=0.55, markersize=3)
        title = f"SROCC {number(table.columns['pair', 'SROCC'][name].r)}"
        axes.set(title=title, xlabel=name + "\n(mean position²)" * (name == EXPERIENCE))
        axes.locator_params("x", nbins=4)
        if name == GAZE_SEARCH:
            axes.set_xlabel(name.replace(" (", ", s\n("))
            log_scale(axes, "x", 4)
    canvas.axes[0].set_ylim(bottom=0)
    canvas.supylabel(f"{subject.difficulty.capitalize()} (s)", size="medium")


def models_section(subject: Subject) -> Blocks:
    findings = subject.findings
    if isinstance(findings.prediction, Missing):
        yield Needs("The comparison of models", findings.prediction.needs)
    else:
        yield from _comparison(subject, findings.prediction)
    yield Heading("Noise ceiling")
    if isinstance(ceiling := findings.ceiling, Missing):
        yield Needs("The noise ceiling", ceiling.needs)
    else:
        yield (
            f"Two random halves of the participants agree on the pairs' {subject.difficulty}s at "
            f"r = {number(ceiling.split_half['PLCC'])} (over {HALVINGS} halvings), so those of the whole sample have "
            f"a reliability of {ceiling.reliability('PLCC'):.2f}. A perfect model of the pictures could expect a "
            f"correlation of about {ceiling.of('pair', 'PLCC'):.2f} with them. For single times the ceiling is about "
            f"{number(ceiling.of('trial', 'PLCC'))}: the root of the share of their variance that lies between pairs. "
            "Only a model that knows about the participant or the position can pass it."
        )
    yield Heading("Across sites")
    if isinstance(findings.transfers, Missing):
        yield Needs("Prediction across sites", findings.transfers.needs)
        return
    yield Table(
        "table-3-sites",
        "Training on one site, testing on another",
        f"The paper's Table 3, for {subject.difficulty}s. As there, the participants differ but the pairs are the "
        f"same, so a flexible model can gain by remembering pairs. {THEIRS} They trained in New Zealand, then Norway.",
        [
            Column("trained_on", "Trained on"),
            Column("tested_on", "Tested on"),
            Column("model", "Model"),
            *(Column(each.lower().replace("rmse", "rmse_s"), _title(each), _pattern(each)) for each in MEASURES),
            *(Column(f"{each.lower()}_published", _title(each), "s", "Theirs") for each in MEASURES),
        ],
        [
            (
                site_name(each.trained_on),
                listed(map(site_name, each.tested_on)),
                model,
                *measures,
                *TABLE_3.get(model, [None] * 3),
            )
            for each in findings.transfers
            for model, measures in zip(each.models, each.tested.measures, strict=True)
        ],
    )


def _title(measure: str) -> str:
    return "RMSE (s)" if measure == "RMSE" else measure


def _comparison(subject: Subject, prediction: Prediction) -> Blocks:
    names, ceiling = _level_names(subject), subject.findings.ceiling
    models, splits = prediction.levels["trial"].models, len(prediction.levels["trial"].splits)
    text = (
        "Equation 5 is b₁ × change magnitude + b₂ × salience imbalance + b₃ × experience, with no intercept. SVR, the "
        "network and the tree get the same three features. The joint model also gets the change's area and "
        "eccentricity, the clutter and the participant's age. It starts from the prior, which shrinks "
        "its slopes, and it is fitted anew to the training scenes of each split."
    )
    if GAZE_SEARCH in subject.further:
        text += " It also gets the time of a simulated gaze search, extrapolated from free viewing."
    if subject.modelled:
        text += " All times here stand at the typical position, so experience is a constant and acts as an intercept."
    elif prediction.levels["pair"].mean(EQUATION_5, "PLCC") < 0:
        text += (
            " Having no intercept, equation 5 must build the average time out of its features. Where larger changes "
            "are found sooner, that can turn its correlation negative."
        )
    yield text + (MA_OURS if MA in models else MA_ABSENT)
    columns, bold = [Column("model", "Model")], []
    rows: list[list[object]] = [[model] for model in models]
    last: list[object] = ["Noise ceiling"]
    for place, (level, measure) in enumerate(product(LEVELS, MEASURES)):
        name, comparison = f"{level}_{measure.lower()}".replace("rmse", "rmse_s"), prediction.levels[level]
        columns += [Column(name, _title(measure), _pattern(measure), names[level])]
        columns += [Column(f"{name}_low"), Column(f"{name}_high")]
        columns.append(Column(f"{name}_published", "Theirs", _pattern(measure), names[level]))
        last += [ceiling.of(level, measure) if isinstance(ceiling, Ceiling) and measure in KINDS else None, *[None] * 3]
        for at, model in enumerate(models):
            if model not in comparison.models:
                rows[at] += [None] * 4
                continue
            rows[at] += [comparison.mean(model, measure), *comparison.interval(model, measure)]
            rows[at].append(TABLE_2[model][place] if model in TABLE_2 else None)
            rival = model != OURS_WITH_SPEED
            if rival and comparison.difference(model, comparison.best(measure), measure).p_value >= SAME_P:
                bold.append((at, name))
    caption = (
        f"The paper's Table 2: means over {splits} random 70/30 splits of the scenes, with correlations averaged as "
        f"Fisher's z. Bold values are not significantly worse than their column's best (p < {SAME_P}). SVR trains on "
        f"at most {SVR_MAX_ROWS} rows. {THEIRS}"
    )
    if OURS_WITH_SPEED in models:
        caption += " Knowing the participant means using their speed on the training scenes; that row is no rival."
    rows += [last] * isinstance(ceiling, Ceiling)
    yield Table("table-2-models", "Predicting unseen scenes", caption, columns, rows, bold)
    caption = "Mean Pearson correlations on the test scenes, with 95% intervals."
    yield Figure("models", "The models compared", caption, partial(_draw_models, subject, prediction), 3.0)
    caption = f"Each pair's {subject.difficulty} against its mean prediction over the splits that held it out."
    caption += " The worst misses are named where there is room."
    yield Figure("predictions", "Predicted and measured", caption, partial(_draw_held_out, subject, prediction), 3.2)
    yield Table(
        "equation-5",
        "Coefficients of equation 5",
        "Fitted to all of this study's data, in seconds per unit. A pair's experience is the square of its mean "
        "position; a single trial's is its own position.",
        [
            Column("target", "Fitted to"),
            *(Column(each.replace(" ", "_"), each.capitalize(), ".4g") for each in FEATURES),
        ],
        [(names[level], *prediction.coefficients[level]) for level in LEVELS],
    )
    yield Table(
        "model-differences",
        "Tests of the differences between models",
        "The first p is from Nadeau and Bengio's t test, which allows for the splits sharing data. The second is the "
        "paper's way, a test on each split (here Williams's) averaged; it is absent where rows share a scene.",
        [
            *(Column(name, name.capitalize()) for name in ("target", "first", "second", "measure")),
            Column("difference", "Difference", ".2f"),
            Column("p", "p", P_VALUE),
            Column("mean_split_p", "Mean p by split", P_VALUE),
        ],
        [(names[level], *astuple(each)) for level in LEVELS for each in prediction.levels[level].differences()],
        folded=True,
    )


def _draw_models(subject: Subject, prediction: Prediction, canvas: Canvas) -> None:
    models, ceiling = prediction.levels["trial"].models, subject.findings.ceiling
    for axes, (level, comparison) in zip(panels(canvas, 2, sharey=True), prediction.levels.items(), strict=True):
        axes.axvline(0, color=GREY, linewidth=0.8)
        for row, model in enumerate(comparison.models):
            axes.plot(comparison.interval(model, "PLCC"), [row, row], color=BLUE)
            axes.plot(comparison.mean(model, "PLCC"), row, "o", color=BLUE, markersize=6)
        if isinstance(ceiling, Ceiling):
            axes.axvline(ceiling.of(level, "PLCC"), color=ORANGE, linestyle="--", label="noise ceiling")
        axes.set(title=_level_names(subject)[level], xlabel="PLCC", ylim=(len(models) - 0.5, -0.5))
        axes.set_xlim(min(axes.get_xlim()[0], -0.05), 1.02)
        axes.locator_params("x", nbins=5)
    canvas.axes[0].set_yticks(range(len(models)), [model.replace(", ", ",\n") for model in models])
    if isinstance(ceiling, Ceiling):
        canvas.legend(*axes.get_legend_handles_labels(), loc="outside lower right")


def _draw_held_out(subject: Subject, prediction: Prediction, canvas: Canvas) -> None:
    measured_s = subject.findings.difficulty_s
    for axes, model in zip(panels(canvas, 2, sharey=True), (EQUATION_5, OURS), strict=True):
        top = 1.05 * np.nanmax(measured_s)
        axes.plot([0, top], [0, top], color=GREY, linewidth=0.8)
        axes.plot(prediction.held_out_s[model], measured_s, "o", color=BLUE, alpha=0.6)
        axes.set(title=model, xlabel="Predicted (s)")
        axes.autoscale_view()
        predicted_s, names = prediction.held_out_s[model], [pair.name for pair in subject.findings.sample.pairs]
        worst = np.argsort(-np.nan_to_num(np.abs(predicted_s - measured_s)))[:MAX_NAMED]
        name_points(axes, ((predicted_s[at], measured_s[at], tick(names[at], 18)) for at in worst), (3.4, 2.4))
    canvas.axes[0].set_ylabel(f"{subject.difficulty.capitalize()} (s)")


def classification_section(subject: Subject) -> Blocks:
    if isinstance(result := subject.findings.classification, Missing):
        yield Needs("Classification", result.needs)
        return
    yield Table(
        "classification",
        "Easy or hard, from the three features",
        f"{FOLDS}-fold cross-validation over {result.pairs} pairs, with no scene on both sides. The interval is 95%; p "
        "tests the accuracy against always naming the larger class. Balanced accuracy is 50% by chance.",
        [
            Column("model", "Model"),
            Column("accuracy", "Accuracy", ".0%"),
            Column("accuracy_low", "Low", ".0%"),
            Column("accuracy_high", "High", ".0%"),
            Column("balanced_accuracy", "Balanced", ".0%"),
            Column("p", "p", P_VALUE),
        ],
        [*map(astuple, result.models), ("Majority class", result.majority_rate, None, None, 0.5, None)],
    )
    if result.hard_rules:
        useful = next(each for each in result.models if each.model == TREE).p_value < 0.05
        doubt = "" if useful else " It did no better than the majority class, so read little into that."
        yield f"Fitted to all pairs, the tree calls a pair hard when: {'; or '.join(result.hard_rules)}.{doubt}"
