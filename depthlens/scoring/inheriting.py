"""`--like RUN`: which of that run's settings a new one takes."""

from depthlens.job.plan import latest_draws
from depthlens.record import RunRecord
from depthlens.study import LOCATIONS, Study, Values, complete_study
from warehouse.runs import StoredRun

PROTOCOL = ("context", "predictions", "seed", "precision", "null_threshold", "keep_comments")


def study_like(origin: StoredRun, asked: Values) -> Study:
    """What is asked overrides what the run has."""
    record = RunRecord.of(origin)
    inherited = _protocol(record, asked) | _instruments(record, asked)
    inherited["files"] = files_wanted(origin)
    return complete_study({k: v for k, v in inherited.items() if v is not None} | asked)


def files_wanted(run: StoredRun) -> int:
    return max([1, *(draw["files_wanted"] for draw in latest_draws(run).values())])


def _protocol(record: RunRecord, asked: Values) -> Values:
    settings = record.settings
    context = asked.get("context", settings.context)
    has_usual_stride = settings.stride == max(1, settings.context // 4)
    return {key: getattr(settings, key) for key in PROTOCOL} | {
        "min_context": min(settings.least_context, context),
        "stride": None if has_usual_stride else min(settings.stride, context),
        "exclude": settings.exclude,
        "column": None if "source" in asked else settings.columns,
    }


def _instruments(record: RunRecord, asked: Values) -> Values:
    """Another model leaves behind whatever belonged to the run's own."""
    own = record.settings
    model = asked.get("model", own.model)
    revision = asked.get("revision", None if "model" in asked else own.revision)
    has_same_weights = (model, revision) == (own.model, own.revision)
    return {
        "model": model,
        # The commit, as the run's branch may have moved on.
        "revision": record.model_revision if has_same_weights else None,
        "tokenizer": own.tokenizer if model == own.model else None,
        "lens": own.lens if has_same_weights or own.lens in LOCATIONS["lens"] else "auto",
        "bos": _bos(record, has_same_weights),
    }


def _bos(record: RunRecord, has_same_weights: bool) -> str:
    """A run that followed its tokenizer hands on that rule, and not its outcome."""
    had_one, adds_one = record.settings.start_token, record.tokenizer_adds_start_token
    if had_one == adds_one or (adds_one is None and not has_same_weights):
        return "auto"
    return "always" if had_one else "never"
