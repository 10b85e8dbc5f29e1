"""Writes the shipped fits, model/predictor/*.json: `python -m benchmarks.fit_predictor`."""

import msgspec

from benchmarks.timed_pairs import timed_pairs
from flickerlab.model.predictor.shipped import shipped_file
from flickerlab.model.predictor.training import train

CREDIT = (
    "Fitted by flickerlab to people's times in the Change Blindness Database (Sareen, Ehinger and Wolfe 2016). "
    "It holds none of their pictures or times."
)
VISION_CREDIT = " The vision model is DINOv2-small (Oquab et al. 2023; Apache-2.0), whose weights are not included."

if __name__ == "__main__":
    for name, vision in (("vision", True), ("measures", False)):
        predictor = train(timed_pairs(), vision=vision, credit=CREDIT + VISION_CREDIT * vision)
        shipped_file(name).write_bytes(msgspec.json.encode(predictor) + b"\n")
        print(f"Wrote {shipped_file(name)}")
