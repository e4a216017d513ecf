import torch
from torch import Tensor

from inference.model.head import Head


class VocabularyArgmax:
    def __init__(self, head: Head, precision: str) -> None:
        self.head = head

    def __call__(self, normed: Tensor) -> Tensor:
        return torch.cat([self.head.unembed(rows).argmax(-1) for rows in normed.split(256)])
