"""What a study's trials of some pairs say about pairs that look like them.

The fit takes pairs' residuals as independent. Here a share of their variance follows the likeness of their embeddings,
as a Gaussian process. The shares are averaged by their evidence, so likeness counts only as far as the trials show.
"""

import numpy as np

from .normal import Floats

SHARES = (0, 0.2, 0.4, 0.6, 0.8)
MAX_DIMENSIONS = 64  # keeps the cost linear in the number of pairs


def lookalike_shifts(embeddings: Floats, prior_variance: Floats, mean: Floats, variance: Floats) -> Floats:
    """What to add to each pair's residual, whose `mean` and `variance` come from its own trials, if it has any."""
    centred = embeddings - embeddings.mean(axis=0)
    directions = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9)
    left, sizes, _ = np.linalg.svd(directions, full_matrices=False)
    loadings = (left * sizes)[:, :MAX_DIMENSIONS] * np.sqrt(prior_variance)[:, None]
    precision, pull = np.maximum(1 / variance - 1 / prior_variance, 0), mean / variance
    means, log_evidence = [], []
    for share in SHARES:
        shared = loadings * np.sqrt(share)
        own = prior_variance - np.square(shared).sum(axis=1)
        damping = 1 + precision * own
        system = np.eye(shared.shape[1]) + (shared.T * (precision / damping)) @ shared
        evidence = (pull / damping) @ shared
        factors = np.linalg.solve(system, evidence)
        means.append((shared @ factors + own * pull) / damping)
        alone = (own * pull**2 / damping - np.log(damping)).sum()
        log_evidence.append((alone + factors @ evidence - np.linalg.slogdet(system)[1]) / 2)
    return np.asarray(np.average(means, axis=0, weights=np.exp(np.array(log_evidence) - max(log_evidence))) - mean)
