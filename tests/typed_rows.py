"""Builds a real warehouse from a few typed predictions."""

from datetime import datetime

from warehouse import schemas
from warehouse.parts import Label
from warehouse.preparing import prepare
from warehouse.runs import StoredRun

NOW = datetime(2027, 1, 1)


def row(target="x", correct=True, depth=1, **columns):
    return {"target": target, "correct": correct, "depth": depth, **columns}


def add_run(warehouse, files, name="run", layers=4, heads=2, repositories=None, **record):
    """`files` maps (language, file_id) to rows. Any column of `predictions` can be typed."""
    prepare(warehouse)
    run = StoredRun(warehouse, name)
    texts = {r[key] for rows in files.values() for r in rows for key in r.keys() & TEXT_COLUMNS}
    ids = {text: index for index, text in enumerate(sorted(texts | {"?"}))}
    record = {**RECORD, "run": name, "layers": layers, "heads": heads, **record}
    record.setdefault("min_context", record["context"])
    with run.stage("record") as part:
        part.append(schemas.RUNS, record)
        vocabulary = {"token_id": list(ids.values()), "token": list(ids)}
        sizes = [len(text.encode()) for text in ids]
        part.append(schemas.TOKENS, {"run": name, "bytes": sizes, **vocabulary})
        run.publish(part, Label(keys=("record",), identity=name), "0")
    for draw, ((language, file_id), rows) in enumerate(files.items(), start=1):
        repository = (repositories or {}).get(file_id)
        key = {"run": name, "language": language, "file_id": file_id, "repository": repository}
        rows = [_complete(r, position, ids, layers) for position, r in enumerate(rows, start=1)]
        _add_draw(run, key, draw, rows, ids)
        _add_scores(run, key, rows, layers, heads)
    return run


TEXT_COLUMNS = {"target", "predicted"}
RECORD = {
    "model": "model",
    "model_revision": None,
    "model_fingerprint": "m",
    "tokenizer_fingerprint": "t",
    "lens": "logit",
    "lens_fingerprint": "logit",
    "context": 1,
    "predictions_per_file": 1000,
    "stride": 1,
    "precision": "fp32",
    "seed": 0,
    "null_threshold": 0.9,
    "created_at": NOW,
    "tokenizer": "model",
    "start_token": None,
    "keep_comments": False,
    "excluded_source": None,
    "base_run": None,
    "ablated_heads": [[]],
    "skipped_layers": [[]],
    "fill": None,
    "mean_source": None,
    "mean_files": [[]],
}


def _complete(typed, position, ids, layers):
    predicted = typed.get("predicted", typed["target"] if typed["correct"] else "?")
    length = typed.get("context_length", 1024 if "null_ratios" in typed else 1)
    return {
        "position": position,
        "context_length": length,
        "null_rows": [round(share * length) for share in typed.get("null_ratios", [0] * layers)],
        "target_id": ids[typed["target"]],
        "target_bytes": len(typed["target"].encode()),
        "predicted": predicted,
        "predicted_id": ids[predicted],
        "first_depth": typed["depth"],
        "probability": 0.5,
        "target_logprob": -1.0,
        "target_rank": 1 if typed["correct"] else 2,
        "layer_ids": [ids[predicted]] * layers,
        "null_heads": [0] * layers,
        "null_ratios": [0.0] * layers,
        "null_weights": [0.0] * layers,
        "deep_null_ratio": 0.0,
        "deep_null_weight": 0.0,
        "syntax": "identifier",
        "category": "user_defined",
        "lexeme_piece": 0,
        "lexeme_pieces": 1,
        "lexeme_in_context": False,
        **typed,
    }


def _add_draw(run, key, draw, rows, ids):
    origin = {"source": "typed", "source_revision": None, "source_stamp": None, "drawn_at": NOW}
    counts = {"draw": draw, "files_wanted": 1, "files_drawn": 1, "draw_id": str(draw)}
    file = {
        "path": f"{key['file_id']}.txt",
        "content": "?" + "".join(r["target"] for r in rows),
        "token_ids": [[ids["?"], *(r["target_id"] for r in rows)]],
        "slice_start": 0,
        "tags": [[]],
        "targets": len(rows),
    }
    with run.stage("draws") as part:
        part.append(schemas.DRAWS, {**key, **origin, **counts, "label": key["language"].title()})
        part.append(schemas.DRAWN_FILES, {**key, **file})
        run.publish(part, Label(key["language"], (key["file_id"],)))


def _add_scores(run, key, rows, layers, heads):
    """Every head of a layer gets the mean of the typed values; head 0 is the sampled one."""
    machine = {"device": "cpu", "versions": "none", "scored_at": NOW, "backend": "plain"}
    with run.stage("scores") as part:
        part.append(schemas.SCORED_FILES, {**key, **machine, "predictions": len(rows)})
        part.append(schemas.PREDICTIONS, {**key, **{c: [r[c] for r in rows] for c in rows[0]}})
        for layer in range(layers):
            ratio = sum(r["null_ratios"][layer] for r in rows) / len(rows)
            means = {
                "layer": layer + 1,
                "head": list(range(heads)),
                "null_ratio": ratio,
                "null_weight": sum(r["null_weights"][layer] for r in rows) / len(rows),
                "sampled": [len(rows)] + [0] * (heads - 1),
                "sampled_null_ratio": [ratio] + [None] * (heads - 1),
            }
            part.append(schemas.HEADS, {**key, **means})
        run.publish(part, Label(key["language"], (key["file_id"],)))
