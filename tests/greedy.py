"""Greedy completion by transformers' own `generate`. No depthlens code."""

import torch


def generated(network, context, limit, lines, line_breaks):
    """The ids and their probabilities, until `lines` lines have ended.

    Every step reads the whole text again, so that hooks see row 0 where they expect it.
    """

    def has_ended(ids, scores, **_):
        written = ids[0, len(context) :].tolist()
        return torch.tensor([sum(line_breaks.get(token, 0) for token in written) >= lines])

    ids = torch.tensor([context])
    output = network.generate(
        ids,
        attention_mask=torch.ones_like(ids),
        do_sample=False,
        max_new_tokens=limit,
        stopping_criteria=[has_ended],
        output_logits=True,
        return_dict_in_generate=True,
        pad_token_id=0,
        use_cache=False,
    )
    probabilities = [float(logits.softmax(-1).max()) for logits in output.logits]
    return output.sequences[0, len(context) :].tolist(), probabilities
