"""The reference implementation, which needs `pip install torch transformers`. It does not import flickerlab.

`python tests/model/vision/reference.py` writes reference.npz. With `--time` it prints the processor seconds of one
picture instead, for each line that it reads.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

MODEL, REVISION = "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"
FILE = Path(__file__).with_suffix(".npz")
LAYERS = 4, 8, 12
SIZES = (308, 224), (42, 574)  # the second stretches the trained positions one way and shrinks them the other
EVERY = 61  # of the tokens, from the class token


def picture(width, height):
    y, x = np.indices((height, width))
    planes = x * 255 // width, (x // 20 + y // 30) % 2 * 160 + x * y % 37, ((x - 30) ** 2 + (y - 90) ** 2) // 40 % 256
    return np.dstack(planes).astype(np.uint8)


def main():
    import torch
    from huggingface_hub import hf_hub_download
    from transformers import Dinov2Model

    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    model = Dinov2Model.from_pretrained(MODEL, revision=REVISION).eval()
    config = json.loads(Path(hf_hub_download(MODEL, "preprocessor_config.json", revision=REVISION)).read_text())

    def tokens(size):
        values = (picture(*size) * config["rescale_factor"] - config["image_mean"]) / config["image_std"]
        states = model(torch.tensor(values).float().permute(2, 0, 1)[None], output_hidden_states=True).hidden_states
        return np.array([model.layernorm(states[layer])[0, ::EVERY].numpy() for layer in LAYERS])

    if "--time" not in sys.argv:
        np.savez(FILE, *map(tokens, SIZES))
        return
    for _ in sys.stdin:
        started_s = time.process_time()
        tokens(SIZES[0])
        print(time.process_time() - started_s, flush=True)


if __name__ == "__main__":
    main()
