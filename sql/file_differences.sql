-- One row per ordered pair of runs, shared file, scope and metric: both sides of
-- `shared_file_metrics`. A depth metric needs a right prediction in both runs.
--
-- difference: `run`'s value minus `other_run`'s.
with metrics as (
    select
        own.run,
        own.other_run,
        own.language,
        own.file_id,
        own.scope,
        own.predictions,
        unnest(compared_metrics()) as metric,
        unnest(metric_totals(own)) as total,
        unnest(metric_weights(own)) as weight,
        own.unit,
        unnest(metric_totals(other)) as other_total,
        unnest(metric_weights(other)) as other_weight,
        own.same_tokenizer
    from shared_file_accuracy as own
    join shared_file_accuracy as other
        on own.run = other.other_run
        and own.other_run = other.run
        and own.language = other.language
        and own.file_id = other.file_id
        and own.scope = other.scope
)

select
    * exclude (same_tokenizer),
    total / weight as value,
    other_total / other_weight as other_value,
    value - other_value as difference
from metrics
where total is not null and other_total is not null and (same_tokenizer or metric = 'bits_per_byte')
