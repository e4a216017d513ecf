"""The stored tables. Adding a column or a table here needs an entry in `upgrades.py`."""

from dataclasses import dataclass

import pyarrow as pa

TEXT, INT, SMALL, FLOAT = pa.string(), pa.int32(), pa.int16(), pa.float32()
TINY, BIG, DOUBLE = pa.int8(), pa.int64(), pa.float64()
FLAG, TIME = pa.bool_(), pa.timestamp("ms")

# Each kind of part in a run, and the kind that it builds on, which always comes earlier here.
RUN_KINDS = {
    "record": None,
    "tags": "record",
    "series": "record",
    "draws": "record",
    "scores": "draws",
    "roles": "draws",
    "sweeps": "draws",
    "completions": "draws",
    "clusters": "record",
    "training": "record",
    "counts": "training",
    "baselines": "training",
    "transfer": "training",
    "ngram_completions": "training",
}
# A job computes these file by file, and their parts' keys are file ids.
FILE_KINDS = tuple(kind for kind, basis in RUN_KINDS.items() if basis == "draws")
# These belong to a lens, and serve every run that uses it.
LENS_KINDS = ("cards", "translators")


@dataclass(frozen=True, eq=False)
class StoredTable:
    """Tables of one kind are written together, as the files of one part."""

    name: str
    kind: str
    schema: pa.Schema
    sums_of: StoredTable | None = None  # `sql/sums/NAME.sql` computes it from that table.

    @property
    def filename(self) -> str:
        return f"{self.name}.parquet"

    @property
    def relation(self) -> str:
        """What the views call it."""
        return f"stored_{self.name}"


TABLES: dict[str, StoredTable] = {}


def tables_of(kind: str) -> list[StoredTable]:
    return [table for table in TABLES.values() if table.kind == kind]


def _table(name: str, kind: str, /, **columns: pa.DataType) -> StoredTable:
    TABLES[name] = StoredTable(name, kind, pa.schema(columns))
    return TABLES[name]


def _sums(name: str, of: StoredTable, /, **columns: pa.DataType) -> StoredTable:
    TABLES[name] = StoredTable(name, of.kind, pa.schema(columns), sums_of=of)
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
    seed=BIG,
    null_threshold=DOUBLE,
    created_at=TIME,
    tokenizer=TEXT,
    start_token=INT,
    min_context=INT,
    keep_comments=FLAG,
    excluded_source=TEXT,
    base_run=TEXT,
    ablated_heads=pa.list_(TEXT),
    skipped_layers=pa.list_(INT),
    fill=TEXT,
    mean_source=TEXT,
    mean_files=pa.list_(TEXT),
)
TOKENS = _table("tokens", "record", run=TEXT, token_id=INT, token=TEXT, bytes=SMALL)
TAG_PATTERNS = _table(
    "tag_patterns", "tags", run=TEXT, tag=TEXT, place=INT, glob=TEXT, regex=TEXT, applies=FLAG
)
SERIES_MEMBERS = _table("series_members", "series", run=TEXT, series=TEXT, step=BIG, place=INT)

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
    draw_id=TEXT,
)
DRAWN_FILES = _table(
    "drawn_files", "draws", **_CODE, slice_start=INT, targets=INT, tags=pa.list_(TEXT)
)
SKIPPED_FILES = _table(
    "skipped_files", "draws", **_LANGUAGE, draw=INT, path=TEXT, reason=TEXT, draw_id=TEXT
)

SCORED_FILES = _table(
    "scored_files",
    "scores",
    **_FILE,
    repository=TEXT,
    predictions=INT,
    device=TEXT,
    versions=TEXT,
    scored_at=TIME,
    backend=TEXT,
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

FILE_SUMS = _sums(
    "file_sums",
    PREDICTIONS,
    **_FILE,
    tier=TINY,
    syntax=TEXT,
    predictions=INT,
    hits=INT,
    hit_depths=INT,
    hit_reciprocal_depths=DOUBLE,
    reciprocal_ranks=DOUBLE,
    loss=DOUBLE,
    bytes=INT,
    depths=BIG,
    squared_depths=BIG,
    probabilities=DOUBLE,
    squared_probabilities=DOUBLE,
    **{
        f"{measure}{term}": DOUBLE
        for measure in ("ratio", "weight")
        for term in ("s", "_squares", "_by_depth", "_by_probability", "_by_hit")
    },
    own_variances=DOUBLE,
)
BIN_SUMS = _sums(
    "bin_sums",
    PREDICTIONS,
    **_FILE,
    tier=TINY,
    bin=INT,
    predictions=INT,
    hits=INT,
    probabilities=DOUBLE,
)
LEXEME_SUMS = _sums(
    "lexeme_sums", PREDICTIONS, **_FILE, syntax=TEXT, measure=TEXT, cases=INT, hits=INT
)
DEPTH_SUMS = _sums(
    "depth_sums",
    PREDICTIONS,
    **_LANGUAGE,
    tier=TINY,
    correct=FLAG,
    depth=SMALL,
    predictions=BIG,
    probabilities=DOUBLE,
)
TOKEN_SUMS = _sums(
    "token_sums",
    PREDICTIONS,
    **_LANGUAGE,
    token=TEXT,
    category=TEXT,
    occurrences=BIG,
    hits=BIG,
    early_hits=BIG,
    early_misses=BIG,
)
CONFUSION_SUMS = _sums(
    "confusion_sums", PREDICTIONS, **_LANGUAGE, token=TEXT, predicted=TEXT, mistakes=BIG
)
EARLY_NULL_SUMS = _sums(
    "early_null_sums",
    PREDICTIONS,
    **_LANGUAGE,
    token=TEXT,
    correct=FLAG,
    layer=SMALL,
    predictions=BIG,
    null_ratios=DOUBLE,
    own_variances=DOUBLE,
)
LAYER_SUMS = _sums(
    "layer_sums", PREDICTIONS, **_FILE, tier=TINY, layer=SMALL, predictions=INT, hits=INT
)
EXIT_SUMS = _sums(
    "exit_sums",
    PREDICTIONS,
    **_FILE,
    tier=TINY,
    patience=SMALL,
    predictions=INT,
    hits=INT,
    layers_used=BIG,
)

# The shares of a head's attention that say what it does.
ROLES = (
    "null_weight",
    "previous_token",
    "duplicate_token",
    "induction",
    "same_line",
    "matching_bracket",
)
ROLE_SUMS = _table(
    "role_sums",
    "roles",
    **_FILE,
    layer=SMALL,
    head=SMALL,
    rows=INT,
    **dict.fromkeys([*ROLES, "entropy", "distance", "output_norm"], DOUBLE),
    windows=INT,
    sinks=INT,
    link_weight=FLOAT,
    link_from=INT,
    link_to=INT,
)
CLUSTER_CENTRES = _table(
    "cluster_centres",
    "clusters",
    run=TEXT,
    cluster=TEXT,
    seed=BIG,
    **{role + suffix: DOUBLE for suffix in ("", "_sd") for role in ROLES},
)
TRIAL_SUMS = _table(
    "trial_sums",
    "sweeps",
    **_FILE,
    fill=TEXT,
    mean_source=TEXT,
    mean_id=TEXT,
    chosen_by=TEXT,
    share=DOUBLE,
    seed=BIG,
    heads=TEXT,
    tier=TINY,
    syntax=TEXT,
    predictions=INT,
    bytes=INT,
    hits=INT,
    loss=DOUBLE,
    intact_hits=INT,
    intact_loss=DOUBLE,
)

# What was asked for, what was written, and how well the two agree.
_COMPLETION = {
    "unit": TEXT,
    "position": INT,
    "context_length": INT,
    "token_limit": INT,
    "generated": TEXT,
    "generated_ids": pa.list_(INT),
    "reached_limit": FLAG,
    "exact": FLAG,
    "edit_similarity": DOUBLE,
}
COMPLETIONS = _table(
    "completions",
    "completions",
    **_FILE,
    **_COMPLETION,
    expected=TEXT,
    expected_tokens=INT,
    lines=SMALL,
    only_punctuation=FLAG,
    mean_probability=FLOAT,
    lowest_probability=FLOAT,
    wrong_position=INT,
    wrong_probability=FLOAT,
    wrong_depth=SMALL,
    wrong_syntax=TEXT,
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
NGRAM_FILES = _table(
    "ngram_files",
    "baselines",
    **_BASELINE,
    **_LOSS,
    hits=INT,
    tier_hits=pa.list_(INT),
    tier_losses=pa.list_(pa.float64()),
)
NGRAM_OVERLAP = _table(
    "ngram_overlap",
    "baselines",
    **_BASELINE,
    depth=SMALL,
    syntax=TEXT,
    model_hits=INT,
    shared=INT,
    whitespace=FLAG,
)
NGRAM_TRANSFER = _table("ngram_transfer", "transfer", **_LANGUAGE, train_language=TEXT, **_LOSS)
NGRAM_COMPLETIONS = _table(
    "ngram_completions", "ngram_completions", **_BASELINE, file_id=TEXT, **_COMPLETION
)
