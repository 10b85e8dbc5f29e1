"""Runs in pysaliency's own environment: times its metrics on the arrays of an .npz file, and prints JSON."""

import json
import statistics
import sys
import time
from importlib.metadata import version

import numpy as np

np.trapz = np.trapezoid  # pysaliency still uses the name that numpy dropped

from pysaliency import metrics  # noqa: E402
from pysaliency.roc import general_roc  # noqa: E402

with np.load(sys.argv[1]) as arrays:
    saliency, human, x, y = (arrays[name] for name in ("saliency", "human", "x", "y"))


def score():
    return {
        "auc_judd": float(general_roc(saliency[y, x], saliency.ravel(), judd=1)[0]),
        "nss": float(metrics.NSS(saliency, x, y).mean()),
        "cc": float(metrics.CC(saliency, human)),
        "sim": float(metrics.SIM(saliency, human)),
        "kl": float(metrics.MIT_KLDiv(saliency, human)),
    }


scores, times = score(), []
for _ in range(int(sys.argv[2])):
    started = time.process_time()
    score()
    times.append(time.process_time() - started)
print(json.dumps({"version": version("pysaliency"), "seconds": statistics.median(times), "scores": scores}))
