"""Takes a stock model to its device and precision, one block at a time.

The weights are still mapped from their files, so the host never holds a copy of them all.
"""

from typing import Any

import torch
from torch import Tensor, nn

from inference.allocator import drop_file_pages, return_freed_memory
from inference.model import anatomy, surgery
from inference.model.backend import Backend

# A model with smaller blocks is not worth the time that it takes to look for its pages.
LARGE_BLOCK_PARAMETERS = 10**7


def move_while_running(
    network: Any, ids: Tensor, dtype: torch.dtype, device: torch.device, backend: Backend
) -> Any:
    """Gives the stock model's output for `ids` in fp32, which is how each block first arrives.

    As soon as a block has had its turn, its products are swapped for ours, in `dtype`.
    """
    trunk = anatomy.trunk(network)
    blocks = anatomy.blocks(trunk)

    def before(block: nn.Module, *_: object) -> None:
        if sum(weight.numel() for weight in block.parameters()) > LARGE_BLOCK_PARAMETERS:
            drop_file_pages([weight.data_ptr() for weight in network.parameters() if weight.is_cpu])
        block.to(device, torch.float32)

    def after(block: nn.Module, *_: object) -> None:
        surgery.swap_products(block, dtype, device, backend)

    waiting = [*blocks]
    del blocks[:]  # All else moves now.
    for part in (trunk, network.get_output_embeddings()):
        part.to(device, torch.float32)
    blocks.extend(waiting)

    hooks = [block.register_forward_pre_hook(before) for block in blocks]
    hooks += [block.register_forward_hook(after) for block in blocks]
    expected = network(input_ids=ids.to(device), output_attentions=True, use_cache=False)
    for hook in hooks:
        hook.remove()
    return_freed_memory()
    return expected
