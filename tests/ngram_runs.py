"""Builds a run over real source files without a transformer, for the n-gram commands to score."""

import tokenizers
import typed_rows
from tokenizers import decoders, models, pre_tokenizers

from depthlens.record import RunRecord
from depthlens.study import load_study
from ingest.languages import LANGUAGES
from ingest.selection import Pool
from ingest.sources import open_source
from ingest.tokens import Tokenizer
from warehouse import schemas
from warehouse.parts import Label
from warehouse.preparing import prepare
from warehouse.runs import StoredRun

CONTEXT, TARGETS = 16, 40


def byte_tokenizer():
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    backend = tokenizers.Tokenizer(models.BPE({c: i for i, c in enumerate(alphabet)}, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    return Tokenizer(backend)


def score_source(warehouse, source, language, files, name="run"):
    """Like `infer`, with a made-up model that is right at even positions. Repeat it to grow."""
    run, tokenizer = StoredRun(warehouse, name), byte_tokenizer()
    if not RunRecord.read(run):
        _create(run, tokenizer)
    known = {row["file_id"] for row in run.rows(schemas.DRAWN_FILES, language)}
    with Pool(open_source(str(source)), LANGUAGES[language], 0) as pool:
        new = [file for file in pool.draw(tokenizer, files, CONTEXT) if file.file_id not in known]
    key = {"run": name, "language": language}
    draw = {"draw": files, "files_wanted": files, "files_drawn": len(new), "source": str(source)}
    origin = {
        "draw_id": str(files),
        "source_revision": None,
        "source_stamp": None,
        "drawn_at": typed_rows.NOW,
    }
    with run.stage("draws") as part:
        part.append(schemas.DRAWS, {**key, **draw, **origin, "label": LANGUAGES[language].label})
        for file in new:
            ids = {
                "token_ids": file.token_ids[None],
                "slice_start": 0,
                "targets": TARGETS,
                "tags": [[]],
            }
            part.append(schemas.DRAWN_FILES, {**key, **vars(file), **ids})
        label = Label(language, tuple(f.file_id for f in new), files_so_far=len(known) + len(new))
        run.publish(part, label)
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
    prepare(run.warehouse)
    settings = load_study(model="made-up", lens="logit", context=CONTEXT).settings
    record = RunRecord(settings, "m", "logit", "t", None, "", [], finds_repositories=True)
    record.write(run, tokenizer, layers=4, heads=2, vocabulary_size=tokenizer.size)
