"""A tiny model that has learnt the habits of some generated code, so that it gets lines right."""

import random

import tiny
import tokenizers
import torch
from projects import Project


def program(seed):
    draw = random.Random(seed).choice
    bodies = ["total = len(items)", "total = len(widths)", 'value = parse("é∈")']
    bodies.append("index = max(\n\t\tcount)")
    functions = (
        f"def {draw(['lookup', 'reduce'])}():\n\t{draw(bodies)}\n\treturn (\n\t\t1\n\t)\n"
        for _ in range(6)
    )
    return "".join(functions)


def save_trained_model(folder):
    tokenizer = tokenizers.Tokenizer.from_str(tiny.tokenizer_json())
    text = "".join(program(f"training {number}") for number in range(20))
    ids = torch.tensor(tokenizer.encode(text, add_special_tokens=False).ids)
    network = tiny.make_network("llama", num_hidden_layers=2, initializer_range=0.1)
    optimiser = torch.optim.Adam(network.parameters(), lr=0.015)
    for _ in range(60):
        starts = torch.randint(len(ids) - tiny.LONGEST, (4, 1))
        batch = ids[starts + torch.arange(tiny.LONGEST)]
        optimiser.zero_grad()
        network(batch, labels=batch).loss.backward()
        optimiser.step()
    network.save_pretrained(folder)
    (folder / "tokenizer.json").write_text(tiny.tokenizer_json(), encoding="utf-8")
    return folder


def project_in(folder, model):
    project = Project(folder, model)
    for number in range(12):
        (project.source / f"file{number}.py").write_text(program(number), encoding="utf-8")
    project.flags |= {"context": 24, "stride": 12, "predictions": 90, "files": 3}
    return project
