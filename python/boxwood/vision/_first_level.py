"""The first level of the paper's CNN, with a faster backward pass.

Max pooling keeps one convolution output in sixteen, and the others have zero gradient. PyTorch's own backward pass
processes them all, which takes half of the training time on a CPU.
"""

from typing import Any

import torch
from torch import nn

_KERNEL, _POOL = 5, 4


class _PooledConvolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, images: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> Any:
        maps, max_indices = nn.functional.max_pool2d(
            nn.functional.conv2d(images, weight, bias), _POOL, return_indices=True
        )
        ctx.save_for_backward(images, max_indices)
        return maps

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[None, torch.Tensor, torch.Tensor]:
        images, max_indices = ctx.saved_tensors
        image_count, channel_count, height, width = images.shape
        output_width = width - _KERNEL + 1
        # The pixels under one kernel row at each offset. A map's gradient is their weighted sum at its pooled maxima.
        strips = images.permute(0, 2, 3, 1).flatten(2).unfold(2, _KERNEL * channel_count, channel_count).flatten(0, 2)
        indices = max_indices + height * output_width * torch.arange(image_count).view(-1, 1, 1, 1)
        indices, map_gradients = (tensor.transpose(0, 1).flatten(1).contiguous() for tensor in (indices, gradients[0]))
        rows = [
            nn.functional.embedding_bag(
                indices, strips[row * output_width :], mode="sum", per_sample_weights=map_gradients
            )
            for row in range(_KERNEL)
        ]
        return (
            None,
            torch.stack(rows, 1).view(-1, _KERNEL, _KERNEL, channel_count).permute(0, 3, 1, 2),
            map_gradients.sum(1),
        )


class FirstLevel(nn.Module):
    def __init__(self, map_count: int) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(3, map_count, _KERNEL)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        if images.is_cpu and not images.requires_grad:
            return torch.relu(_PooledConvolution.apply(images, *self.convolution.parameters()))
        return torch.relu(nn.functional.max_pool2d(self.convolution(images), _POOL))
