"""Simulated factorial studies with a known truth, as plain arrays, for the effects' tests and benchmark."""

import numpy as np

RATIOS = {"interest": 2.2, "group": 1.65, "condition": 1.35}
NO_EFFECTS = dict.fromkeys(RATIOS, 1.0)
LEVELS = {"interest": ("central", "marginal"), "group": ("control", "patient"), "condition": ("brief", "long")}


def study_with(
    seed,
    ratios=RATIOS,
    *,
    people=(12, 12),
    pairs=40,
    twins=False,
    person_sds=(0.21, 0.21),
    scene_sd=0.4,
    trial_sd=0.56,
    slope_sd=0.15,
    median_s=10,
    limit_s=60,
    tail_df=None,
    interaction=1.0,
):
    """The arguments of `fit_effects`. Everybody sees every scene once, and each pair meets each condition equally.

    `people` are the controls and the patients. `twins` gives each scene a central and a marginal pair. `slope_sd` is
    how each log ratio varies between people, and between scenes. `interaction` is that of interest and group.
    `tail_df` makes people, scenes and trials all heavy-tailed.
    """
    generator, count, scenes = np.random.default_rng([seed, 16]), sum(people), pairs // (1 + twins)

    def noise(size):
        values = generator.normal(size=size)
        return values * np.sqrt((tail_df - 2) / generator.chisquare(tail_df, size)) if tail_df else values

    person, position = np.divmod(np.arange(count * scenes), scenes)
    scene = generator.permuted(np.tile(np.arange(scenes), (count, 1)), axis=1).ravel()
    interest = (scene + twins * (person // 2)) % 2
    pair = 2 * scene + interest
    codes = {"interest": interest, "group": (person >= people[0]) * 1, "condition": (scene // 2 + person) % 2}
    log_time = np.log(median_s) - 0.1 * (np.log2(position + 1) - np.log2(scenes / 2)) + trial_sd * noise(len(scene))
    log_time += np.take(person_sds, codes["group"]) * noise(count)[person]
    log_time += scene_sd * (0.8 * noise(scenes)[scene] + 0.6 * noise(2 * scenes)[pair])
    for name, ratio in ratios.items():
        log_time += (np.log(ratio) + slope_sd * (noise(count)[person] + noise(scenes)[scene])) * (codes[name] - 0.5)
    log_time += np.log(interaction) * (interest - 0.5) * (codes["group"] - 0.5)
    return {
        "time_s": np.exp(np.minimum(log_time, np.log(limit_s))),
        "found": log_time < np.log(limit_s),
        "person": person,
        "scene": scene,
        "factors": {name: np.take(LEVELS[name], codes[name]) for name in ratios},
        "pair": pair,
        "position": position + 1,
    }


D_PRIMES = {"interest": -0.6, "group": -0.5, "condition": -0.4}


ACROSS_SCENES = (1 + 0.2**2 + 0.4**2 / 4 + 6 * 0.15**2 / 16) ** -0.5  # what is left of a d′ once scenes count as noise


def answers_with(seed, differences=D_PRIMES, *, d_prime=2.0, criterion=0.3, catch_share=0.5, **design):
    """The arguments of `fit_accuracy`, for the same people and scenes, who differ in d′ and in criterion."""
    generator, study = np.random.default_rng([seed, 17]), study_with(seed, dict.fromkeys(differences, 1), **design)
    person, scene = study["person"], study["scene"]

    def own(person_sd, scene_sd):
        of_people = generator.normal(0, person_sd, person.max() + 1)[person]
        return of_people + generator.normal(0, scene_sd, scene.max() + 1)[scene]

    sensitivity = d_prime + own(0.4, 0.4)
    for name, difference in differences.items():
        sensitivity += (difference + own(0.15, 0.15)) * ((study["factors"][name] == LEVELS[name][1]) - 0.5)
    changed = generator.random(len(person)) >= catch_share
    said = generator.normal(size=len(person)) < sensitivity * (changed - 0.5) - criterion - own(0.25, 0.2)
    return {"said_change": said, "changed": changed, "person": person, "scene": scene, "factors": study["factors"]}
