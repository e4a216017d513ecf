-- For two runs' rows of one file: the repository where either knows it, else the file.
create or replace macro shared_unit(own, other) as
    coalesce(least(own.repository, other.repository), own.file_id);

-- `run`'s metrics in each file and scope, from rows shaped as `shared_files` and `file_sums`.
create or replace macro shared_accuracy_of(pairing, sums) as table
with overlapping_targets as not materialized (
    select stored_predictions.*, other_run
    from stored_predictions
    join query_table(pairing) using (run, language, file_id)
    where not whole_slice and position - first_position between 0 and targets - 1
),

overlapping_sums as not materialized (from file_sums_of('overlapping_targets')),

sides as (
    select run, other_run, whole.* exclude (run), unit, same_tokenizer
    from file_metrics_of(sums) as whole
    join query_table(pairing) using (run, language, file_id)
    where whole_slice

    union all by name

    select overlapping.*, unit, same_tokenizer
    from file_metrics_of('overlapping_sums') as overlapping
    join query_table(pairing) using (run, other_run, language, file_id)
)

select * exclude (hits, hit_depths) from sides where same_tokenizer or scope = 'all';

-- Each metric of a file on both sides, from rows of `shared_accuracy_of`.
create or replace macro file_differences_of(own_sides, other_sides) as table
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
    from query_table(own_sides) as own
    join query_table(other_sides) as other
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
where total is not null
    and other_total is not null
    and (same_tokenizer or metric = 'bits_per_byte');
