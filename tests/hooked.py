"""Heads and ablation in plain transformers, with hooks and eager attention. No depthlens code."""

from contextlib import contextmanager

import torch

PLACES = {
    "gpt2": ("transformer.h", "attn.c_proj"),
    "gpt_neox": ("gpt_neox.layers", "attention.dense"),
    "llama": ("model.layers", "self_attn.o_proj"),
}


def blocks_and_projections(network):
    blocks, projection = PLACES[network.config.model_type]
    blocks = network.get_submodule(blocks)
    return blocks, [block.get_submodule(projection) for block in blocks]


@torch.no_grad()
def head_outputs(network, ids):
    """[L, T, H, D] of one window."""
    seen, heads = [], network.config.num_attention_heads
    hooks = [
        projection.register_forward_pre_hook(lambda _, given: seen.append(given[0][0]))
        for projection in blocks_and_projections(network)[1]
    ]
    network(torch.tensor([ids]))
    for hook in hooks:
        hook.remove()
    return torch.stack(seen).unflatten(-1, (heads, -1))


def mean_outputs(network, windows):
    return torch.cat([head_outputs(network, ids)[:, 1:] for ids in windows], dim=1).mean(1)


@contextmanager
def switched_off(network, heads=(), layers=(), means=None):
    blocks, projections = blocks_and_projections(network)

    def replacing(layer, head):
        def hook(_, given):
            outputs = given[0].unflatten(-1, (network.config.num_attention_heads, -1)).clone()
            if means is None:
                outputs[:, :, head] = 0
            else:
                outputs[:, 1:, head] = means[layer - 1, head]
            return outputs.flatten(2)

        return projections[layer - 1].register_forward_pre_hook(hook)

    hooks = [replacing(*head) for head in heads]
    hooks += [
        blocks[layer - 1].register_forward_hook(lambda _, given, output: given[0], prepend=True)
        for layer in layers
    ]
    yield
    for hook in hooks:
        hook.remove()


def seen_by_targets(project, run):
    """Each stored prediction, with the window that it saw and the text of its file."""
    query = f"""
        select file_id, position, context_length, start_token, token_ids, content, target_id, tier,
            syntax, target_bytes, layer_ids, target_logprob, null_heads, null_weights, language
        from predictions join files using (run, language, file_id) join runs using (run)
        where run = '{run}' order by file_id, position
    """
    for row in project.records(query):
        opening = [] if row["start_token"] is None else [row["start_token"]]
        first = row["position"] - row["context_length"] + len(opening)
        yield row | {"window": [*opening, *map(int, row["token_ids"][first : row["position"]])]}
