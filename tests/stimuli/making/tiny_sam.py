"""A Segment Anything of the real layout, with few and random weights.

`tiny_sam.npz` has what Hugging Face's implementation makes of them. With PyTorch and transformers installed, running
this file writes it again.
"""

from pathlib import Path

import numpy as np

REFERENCE = Path(__file__).with_suffix(".npz")
POINTS = np.float32([[30, 20], [10, 41], [5, 6], [50, 40]])  # inside, outside, and a box's corners
EARLIER = np.random.default_rng(2).normal(0, 3, (20, 20)).astype(np.float32)  # goes with the box
PICTURE = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)


def weights(names, shapes):
    rng = np.random.default_rng(1)
    return {
        str(name): np.float32(rng.normal("norm" in name and name.endswith("weight"), 0.2, shape[shape > 0]))
        for name, shape in zip(names, shapes, strict=True)
    }


def write_reference():
    import torch
    from transformers import SamConfig, SamModel

    sizes = {"image_size": 80, "patch_size": 16}
    vision = {"hidden_size": 16, "mlp_dim": 32, "num_attention_heads": 2, "output_channels": 32, "num_pos_feats": 16}
    config = SamConfig(
        vision_config=sizes | vision | {"num_hidden_layers": 2, "window_size": 3, "global_attn_indexes": [1]},
        prompt_encoder_config=sizes | {"hidden_size": 32},
        mask_decoder_config={"hidden_size": 32, "mlp_dim": 16, "iou_head_hidden_dim": 16},
    )
    model = SamModel(config).eval().requires_grad_(False)
    parameters = dict(model.named_parameters())
    shapes = np.array([(*each.shape, 0, 0, 0)[:4] for each in parameters.values()])
    for name, values in weights(parameters, shapes).items():
        parameters[name].copy_(torch.tensor(values))
    square = np.pad((PICTURE / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225), [(0, 20), (0, 0), (0, 0)])
    prompt = {
        "pixel_values": torch.tensor(square).float().permute(2, 0, 1)[None],
        "input_points": torch.tensor(POINTS[None, None, :2]),
        "input_labels": torch.tensor([[[1, 0]]]),
    }
    answers = {}
    fuller = {
        "input_boxes": torch.tensor(POINTS[2:].reshape(1, 1, 4)),
        "input_masks": torch.tensor(EARLIER)[None, None],
    }
    for count, more in ((2, {}), (4, fuller)):
        both = [model(**prompt, **more, multimask_output=several) for several in (False, True)]
        answers[f"logits{count}"] = torch.cat([each.pred_masks[0, 0] for each in both]).numpy()
        answers[f"expected{count}"] = torch.cat([each.iou_scores[0, 0] for each in both]).numpy()
    np.savez_compressed(REFERENCE, names=list(parameters), shapes=shapes, **answers)


if __name__ == "__main__":
    write_reference()
