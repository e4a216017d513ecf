"""Builds a run over real source files without a transformer, for the n-gram commands to score."""

import tokenizers
import typed_rows
from tokenizers import decoders, models, pre_tokenizers

from ingest.languages import LANGUAGES
from ingest.selection import Pool
from ingest.sources import open_source
from ingest.tokens import Tokenizer
from warehouse import schemas
from warehouse.runs import TOKENIZER, Run

CONTEXT, TARGETS = 16, 40


def byte_tokenizer():
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    backend = tokenizers.Tokenizer(models.BPE({c: i for i, c in enumerate(alphabet)}, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    return Tokenizer(backend)


def score_source(warehouse, source, language, files, name="run"):
    """Like `infer`, with a made-up model that is right at even positions. Repeat it to grow."""
    run, tokenizer = Run(warehouse, name), byte_tokenizer()
    if not run.exists():
        _create(run, tokenizer)
    known = {row["file_id"] for row in run.rows(schemas.DRAWN_FILES, language)}
    with Pool(open_source(str(source)), LANGUAGES[language], 0) as pool:
        new = [file for file in pool.draw(tokenizer, files, CONTEXT) if file.file_id not in known]
    key = {"run": name, "language": language}
    draw = {"draw": files, "files_wanted": files, "files_drawn": len(new), "source": str(source)}
    origin = {"source_revision": None, "source_stamp": None, "drawn_at": typed_rows.NOW}
    with warehouse.stage("draws") as part:
        part.append(schemas.DRAWS, {**key, **draw, **origin, "label": LANGUAGES[language].label})
        for file in new:
            ids = {"token_ids": file.token_ids[None], "slice_start": 0, "targets": TARGETS}
            part.append(schemas.DRAWN_FILES, {**key, **vars(file), **ids})
        run.publish(part, f"{language}.{files}")
    ids = {text: token for token, text in enumerate(tokenizer.token_texts)}
    for file in new:
        texts = [tokenizer.token_texts[token] for token in file.token_ids[: CONTEXT + TARGETS]]
        rows = [_row(texts[at], at, ids) for at in range(CONTEXT, len(texts))]
        file_key = {**key, "file_id": file.file_id, "repository": file.repository}
        typed_rows._add_scores(run, file_key, rows, layers=4, heads=2)
    return run


def _row(text, position, ids):
    typed = typed_rows.row(
        text,
        correct=position % 2 == 0,
        depth=1 + position % 3,
        context_length=1 + position % CONTEXT,
        syntax="whitespace" if text.isspace() else "identifier",
    )
    return typed_rows._complete(typed, position, ids, layers=4)


def _create(run, tokenizer):
    run.warehouse.prepare()
    run.create({"seed": 0, "context": CONTEXT})
    record = {**typed_rows.RECORD, "run": run.name, "layers": 4, "heads": 2, "context": CONTEXT}
    tokens = {"token_id": range(tokenizer.size), "token": tokenizer.token_texts, "bytes": 1}
    with run.warehouse.stage("record") as part:
        part.append(schemas.RUNS, record)
        part.append(schemas.TOKENS, {"run": run.name, **tokens})
        (part.folder / TOKENIZER).write_text(tokenizer.to_json(), encoding="utf-8")
        run.publish(part, "0")
