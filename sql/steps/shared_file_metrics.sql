-- One row per ordered pair of runs, shared file, scope and metric: `run`'s side of a comparison,
-- on the targets that `shared_files` gives.
--
-- metric: A column of `accuracy`, or `null_ratio` or `null_weight` as in `file_accuracy`. Across
--     tokenizers there is only `bits_per_byte` in scope `all`.
-- total: The metric of any set of files is sum(total) / sum(weight).
-- weight: The targets' bytes for `bits_per_byte`, else 1.
with metrics as (
    select
        run,
        other_run,
        language,
        file_id,
        scope,
        predictions,
        unnest(compared_metrics()) as metric,
        unnest(metric_totals(own)) as total,
        unnest(metric_weights(own)) as weight,
        unit,
        same_tokenizer
    from shared_file_accuracy as own
)

select * exclude (same_tokenizer)
from metrics
where total is not null and (same_tokenizer or metric = 'bits_per_byte')
