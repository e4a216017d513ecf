"""The stored tables. Changing a column here means a new format version and a migration."""

from dataclasses import dataclass

import pyarrow as pa

FORMAT = 1

TEXT, INT, SMALL, FLOAT = pa.string(), pa.int32(), pa.int16(), pa.float32()
DOUBLE, FLAG, TIME = pa.float64(), pa.bool_(), pa.timestamp("ms")


@dataclass(frozen=True)
class Table:
    """Tables of one kind are written together, as the files of one part."""

    name: str
    kind: str
    schema: pa.Schema

    @property
    def filename(self) -> str:
        return f"{self.name}.parquet"

    @property
    def relation(self) -> str:
        """What the views call it."""
        return f"stored_{self.name}"


TABLES: dict[str, Table] = {}


def _table(name: str, kind: str, /, **columns: pa.DataType) -> Table:
    TABLES[name] = Table(name, kind, pa.schema(columns))
    return TABLES[name]


_LANGUAGE = {"run": TEXT, "language": TEXT}
_FILE = {**_LANGUAGE, "file_id": TEXT}
_CODE = {**_FILE, "path": TEXT, "repository": TEXT, "content": TEXT, "token_ids": pa.list_(INT)}

RUNS = _table(
    "runs",
    "record",
    run=TEXT,
    model=TEXT,
    model_revision=TEXT,
    model_fingerprint=TEXT,
    tokenizer_fingerprint=TEXT,
    lens=TEXT,
    lens_fingerprint=TEXT,
    layers=INT,
    heads=INT,
    context=INT,
    predictions_per_file=INT,
    stride=INT,
    precision=TEXT,
    seed=pa.int64(),
    null_threshold=DOUBLE,
    created_at=TIME,
)
TOKENS = _table("tokens", "record", run=TEXT, token_id=INT, token=TEXT, bytes=SMALL)

DRAWS = _table(
    "draws",
    "draws",
    **_LANGUAGE,
    draw=INT,
    label=TEXT,
    source=TEXT,
    source_revision=TEXT,
    source_stamp=TEXT,
    files_wanted=INT,
    files_drawn=INT,
    drawn_at=TIME,
)
DRAWN_FILES = _table("drawn_files", "draws", **_CODE, slice_start=INT, targets=INT)
SKIPPED_FILES = _table("skipped_files", "draws", **_LANGUAGE, draw=INT, path=TEXT, reason=TEXT)

SCORED_FILES = _table(
    "scored_files",
    "scores",
    **_FILE,
    repository=TEXT,
    predictions=INT,
    device=TEXT,
    versions=TEXT,
    scored_at=TIME,
)
PREDICTIONS = _table(
    "predictions",
    "scores",
    **_FILE,
    position=INT,
    context_length=INT,
    target_id=INT,
    target=TEXT,
    target_bytes=SMALL,
    predicted_id=INT,
    predicted=TEXT,
    correct=FLAG,
    depth=SMALL,
    first_depth=SMALL,
    probability=FLOAT,
    target_logprob=FLOAT,
    target_rank=INT,
    layer_ids=pa.list_(INT),
    null_heads=pa.list_(SMALL),
    null_rows=pa.list_(INT),  # A third of the size of the ratios, which follow from it.
    null_weights=pa.list_(FLOAT),
    deep_null_ratio=FLOAT,
    deep_null_weight=FLOAT,
    syntax=TEXT,
    category=TEXT,
    lexeme_piece=INT,
    lexeme_pieces=INT,
    lexeme_in_context=FLAG,
)
HEADS = _table(
    "heads",
    "scores",
    **_FILE,
    layer=SMALL,
    head=SMALL,
    null_ratio=FLOAT,
    null_weight=FLOAT,
    sampled=INT,
    sampled_null_ratio=FLOAT,
)

LENS_CARDS = _table(
    "lens_cards",
    "cards",
    model_fingerprint=TEXT,
    lens_fingerprint=TEXT,
    model=TEXT,
    lens=TEXT,
    language=TEXT,
    source=TEXT,
    files=INT,
    tokens=INT,
    layer=SMALL,
    kl=DOUBLE,
    agreement=DOUBLE,
    logit_kl=DOUBLE,
    logit_agreement=DOUBLE,
    checked_at=TIME,
)

TRAINING_FILES = _table("training_files", "training", **_CODE, split=TEXT)

NGRAM_UNIGRAMS = _table("ngram_unigrams", "counts", **_LANGUAGE, token_id=INT, occurrences=INT)
NGRAM_SAMPLES = _table("ngram_samples", "counts", **_LANGUAGE, ngram_order=SMALL, text=TEXT)
NGRAM_SUGGESTIONS = _table(
    "ngram_suggestions",
    "counts",
    **_LANGUAGE,
    example=SMALL,
    prompt=TEXT,
    target_id=INT,
    rank=SMALL,
    token_id=INT,
    probability=DOUBLE,
)

_BASELINE = {**_LANGUAGE, "baseline": TEXT}
_LOSS = {"file_id": TEXT, "predictions": INT, "loss": DOUBLE, "bytes": INT}

NGRAM_BASELINES = _table(
    "ngram_baselines",
    "baselines",
    **_BASELINE,
    smoothing=TEXT,
    ngram_order=SMALL,
    k=DOUBLE,
    k_given=FLAG,
    weights=pa.list_(DOUBLE),
    training_tokens=INT,
)
NGRAM_PREDICTIONS = _table(
    "ngram_predictions",
    "baselines",
    **_BASELINE,
    file_id=TEXT,
    position=INT,
    predicted_id=INT,
    correct=FLAG,
    target_logprob=FLOAT,
)
# Sums of the predictions, so that a whole grid of baselines is as quick to show as one.
NGRAM_FILES = _table("ngram_files", "baselines", **_BASELINE, **_LOSS, hits=INT)
NGRAM_OVERLAP = _table(
    "ngram_overlap", "baselines", **_BASELINE, depth=SMALL, syntax=TEXT, model_hits=INT, shared=INT
)
NGRAM_TRANSFER = _table("ngram_transfer", "transfer", **_LANGUAGE, train_language=TEXT, **_LOSS)
