"""The forward pass of Segment Anything (Kirillov et al. 2023) in NumPy, so that it needs no PyTorch.

The weights have the names that Hugging Face gives them. Sizes are read from their shapes.
`encode` is slow and is done once a picture; `decode` answers each click.
"""

import hashlib
import math
from collections.abc import Mapping
from itertools import count, takewhile

import numpy as np
from numpy.typing import NDArray

from ..reading.pictures import Pixels

Floats = NDArray[np.float32]

# A prompt's kinds of point, numbered as the weights are.
OUTSIDE, INSIDE, TOP_LEFT, BOTTOM_RIGHT = range(4)

_MEAN = np.array([123.675, 116.28, 103.53], np.float32)
_SD = np.array([58.395, 57.12, 57.375], np.float32)
_DECODER_HEADS = 8
_ROWS = 256  # tokens worked on at once, so that their temporaries stay in the processor's cache


class Sam:
    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._weights = weights
        self._grid = weights["vision_encoder.pos_embed"].shape[1]
        self._patch_px = weights["vision_encoder.patch_embed.projection.weight"].shape[-1]
        self.side_px: int = self._grid * self._patch_px
        # Any training moves the last layer, so it tells one model's embeddings from another's.
        self.key = hashlib.sha256(weights["vision_encoder.neck.conv2.weight"].tobytes()).hexdigest()
        centres = (np.arange(self._grid, dtype=np.float32) + 0.5) / self._grid
        self._token_places = self._places(np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2))

    def encode(self, pixels: Pixels) -> Floats:
        """The embedding, a row for each patch, of a picture whose longer side is `side_px`."""
        grid, patch = self._grid, self._patch_px
        square = np.zeros((self.side_px, self.side_px, 3), np.float32)
        square[: pixels.shape[0], : pixels.shape[1]] = (pixels - _MEAN) / _SD
        patches = square.reshape(grid, patch, grid, patch, 3).transpose(0, 2, 4, 1, 3).reshape(grid * grid, -1)
        tokens = self._linear("vision_encoder.patch_embed.projection", patches)
        tokens += self._weights["vision_encoder.pos_embed"].reshape(tokens.shape)
        for layer in self._layers("vision_encoder.layers", "layer_norm1"):
            tokens += self._encoder_attention(f"{layer}.attn", self._norm(f"{layer}.layer_norm1", tokens))
            for rows in np.array_split(tokens, max(len(tokens) // (4 * _ROWS), 1)):
                hidden = self._linear(f"{layer}.mlp.lin1", self._norm(f"{layer}.layer_norm2", rows))
                rows += self._linear(f"{layer}.mlp.lin2", _gelu(hidden))
        tokens = self._norm("vision_encoder.neck.layer_norm1", self._linear("vision_encoder.neck.conv1", tokens))
        padded = np.pad(tokens.reshape(grid, grid, -1), [(1, 1), (1, 1), (0, 0)])
        around = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(0, 1)).reshape(grid * grid, -1)
        return self._norm("vision_encoder.neck.layer_norm2", self._linear("vision_encoder.neck.conv2", around))

    def decode(
        self, embedding: Floats, points: Floats, kinds: list[int], earlier: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Four square maps of logits, and the overlap with the object that the model expects of each.

        `points` are x and y as shares of `side_px`. The first map is for a prompt that leaves no doubt. The others
        are three readings of one that does, such as a button, a shirt and a person. `earlier` is a map to refine.
        """
        weights = self._weights
        prompt = [self._places(points) + np.vstack([weights[f"prompt_encoder.point_embed.{k}.weight"] for k in kinds])]
        if TOP_LEFT not in kinds:
            prompt.append(weights["prompt_encoder.not_a_point_embed.weight"])
        asked = np.vstack([weights[f"mask_decoder.{name}.weight"] for name in ("iou_token", "mask_tokens")] + prompt)
        tokens, image = asked, embedding + self._embedded(earlier)
        for index, layer in enumerate(self._layers("mask_decoder.transformer.layers", "layer_norm1")):
            if index:
                tokens = tokens + self._attention(f"{layer}.self_attn", tokens + asked, tokens + asked, tokens)
            else:
                tokens = self._attention(f"{layer}.self_attn", tokens, tokens, tokens)
            tokens, placed = self._norm(f"{layer}.layer_norm1", tokens), image + self._token_places
            tokens += self._attention(f"{layer}.cross_attn_token_to_image", tokens + asked, placed, image)
            tokens = self._norm(f"{layer}.layer_norm2", tokens)
            tokens += self._linear(f"{layer}.mlp.lin2", np.maximum(self._linear(f"{layer}.mlp.lin1", tokens), 0))
            tokens = self._norm(f"{layer}.layer_norm3", tokens)
            image += self._attention(f"{layer}.cross_attn_image_to_token", placed, tokens + asked, tokens)
            image = self._norm(f"{layer}.layer_norm4", image)
        last = "mask_decoder.transformer.final_attn_token_to_image"
        tokens += self._attention(last, tokens + asked, image + self._token_places, image)
        tokens = self._norm("mask_decoder.transformer.layer_norm_final_attn", tokens)

        fine = self._doubled("mask_decoder.upscale_conv1", image.reshape(self._grid, self._grid, -1))
        fine = _gelu(self._norm("mask_decoder.upscale_layer_norm", fine))
        fine = _gelu(self._doubled("mask_decoder.upscale_conv2", fine))
        filters = [self._head(f"mask_decoder.output_hypernetworks_mlps.{at}", tokens[1 + at]) for at in range(4)]
        logits = (np.array(filters) @ fine.reshape(-1, fine.shape[-1]).T).reshape(4, *fine.shape[:2])
        return logits, self._head("mask_decoder.iou_prediction_head", tokens[0])

    def _embedded(self, logits: Floats | None) -> Floats:
        if logits is None:
            return self._weights["prompt_encoder.no_mask_embed.weight"]
        name, planes = "prompt_encoder.mask_embed", logits[..., None]
        for layer in (1, 2):
            half = len(planes) // 2
            blocks = planes.reshape(half, 2, half, 2, -1).transpose(0, 2, 4, 1, 3).reshape(half * half, -1)
            planes = _gelu(self._norm(f"{name}.layer_norm{layer}", self._linear(f"{name}.conv{layer}", blocks)))
            planes = planes.reshape(half, half, -1)
        return self._linear(f"{name}.conv3", planes.reshape(self._grid**2, -1))

    def _layers(self, name: str, part: str) -> list[str]:
        names = (f"{name}.{index}" for index in count())
        return list(takewhile(lambda layer: f"{layer}.{part}.weight" in self._weights, names))

    def _linear(self, name: str, values: Floats) -> Floats:
        weight = self._weights[f"{name}.weight"]
        out: Floats = values @ weight.reshape(len(weight), -1).T
        out += self._weights.get(f"{name}.bias", 0)
        return out

    def _norm(self, name: str, values: Floats) -> Floats:
        out: Floats = values - values.mean(axis=-1, keepdims=True)
        out *= (np.einsum("...i,...i", out, out) / out.shape[-1] + 1e-6)[..., None] ** -0.5
        out *= self._weights[f"{name}.weight"]
        out += self._weights[f"{name}.bias"]
        return out

    def _head(self, name: str, values: Floats) -> Floats:
        for layer in ("proj_in", "layers.0"):
            values = np.maximum(self._linear(f"{name}.{layer}", values), 0)
        return self._linear(f"{name}.proj_out", values)

    def _places(self, points: Floats) -> Floats:
        angles = 2 * math.pi * (2 * points - 1) @ self._weights["shared_image_embedding.positional_embedding"]
        return np.concatenate([np.sin(angles), np.cos(angles)], axis=-1)

    def _doubled(self, name: str, image: Floats) -> Floats:
        """A transposed convolution of size and stride 2."""
        side, weight = len(image), self._weights[f"{name}.weight"].transpose(0, 2, 3, 1)
        blocks = (image.reshape(side * side, -1) @ weight.reshape(len(weight), -1)).reshape(side, side, 2, 2, -1)
        return blocks.swapaxes(1, 2).reshape(2 * side, 2 * side, -1) + self._weights[f"{name}.bias"]

    def _attention(self, name: str, queries: Floats, keys: Floats, values: Floats) -> Floats:
        queries, keys, values = (
            self._linear(f"{name}.{part}_proj", each).reshape(len(each), _DECODER_HEADS, -1).swapaxes(0, 1)
            for part, each in zip("qkv", (queries, keys, values), strict=True)
        )
        mixed = _mixed(queries / math.sqrt(keys.shape[-1]) @ keys.swapaxes(1, 2), values)
        return self._linear(f"{name}.out_proj", mixed.swapaxes(0, 1).reshape(mixed.shape[1], -1))

    def _encoder_attention(self, name: str, tokens: Floats) -> Floats:
        """Within square windows, with a learnt bias for each offset. Some layers have one window over everything."""
        by_row, by_column = (self._weights[f"{name}.rel_pos_{axis}"] for axis in "hw")
        grid, side, depth = self._grid, (len(by_row) + 1) // 2, by_row.shape[1]
        offsets = np.subtract.outer(np.arange(side), np.arange(side)) + side - 1
        by_row, by_column = by_row[offsets].swapaxes(1, 2), by_column[offsets].swapaxes(1, 2)
        padded_side = -(-grid // side) * side
        # The model pads with zeros before it projects, which leaves the bias.
        projected = np.tile(self._weights[f"{name}.qkv.bias"], (padded_side, padded_side, 1))
        projected[:grid, :grid] = self._linear(f"{name}.qkv", tokens).reshape(grid, grid, -1)
        heads, step = tokens.shape[1] // depth, max(_ROWS // side, 1)
        out = np.empty((padded_side, padded_side, heads, depth), np.float32)
        for down, across, head in np.ndindex(padded_side // side, padded_side // side, heads):
            window = np.s_[down * side : (down + 1) * side, across * side : (across + 1) * side]
            queries, keys, values = np.moveaxis(projected[window].reshape(side, side, 3, heads, -1)[..., head, :], 2, 0)
            keys, values = keys.reshape(-1, depth) / math.sqrt(depth), values.reshape(-1, depth)
            vertical, horizontal = queries @ by_row, (queries.swapaxes(0, 1) @ by_column).swapaxes(0, 1)
            for start in range(0, side, step):
                rows = slice(start, start + step)
                scores = (queries[rows].reshape(-1, depth) @ keys.T).reshape(-1, side, side, side)
                scores += vertical[rows, :, :, None]
                scores += horizontal[rows, :, None, :]
                out[window][rows, :, head] = _mixed(scores.reshape(-1, side * side), values).reshape(-1, side, depth)
        return self._linear(f"{name}.proj", out[:grid, :grid].reshape(tokens.shape))


def _mixed(scores: Floats, values: Floats) -> Floats:
    """The values weighted by the softmax of the scores, which are overwritten."""
    scores -= scores.max(axis=-1, keepdims=True)
    np.maximum(scores, -50, out=scores)  # smaller weights would be subnormal numbers, which are slow
    np.exp(scores, out=scores)
    mixed: Floats = scores @ values / scores.sum(axis=-1, keepdims=True)
    return mixed


def _gelu(values: Floats) -> Floats:
    """In place, in the tanh form, which is within 0.0005 of the exact one and several times as fast."""
    for part in np.array_split(values, max(values.size // 2**16, 1)):
        part *= 0.5 + 0.5 * np.tanh(part * (0.7978846 + 0.0356774 * part * part))
    return values
