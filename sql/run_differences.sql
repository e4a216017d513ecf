-- One row per ordered pair of runs, language, scope and metric: a paired comparison on the files
-- that both runs scored. Filter on `run` and `other_run`, or every pair is computed.
--
-- metric: A column of `accuracy`, or `null_ratio` or `null_weight` as in `file_accuracy`. Across
--     tokenizers there is only `bits_per_byte` in scope `all`.
-- predictions: `run`'s. With the same tokenizer, these are the targets that both runs have. With
--     different ones each run keeps its own slice, which is the same text only after `--like`.
-- difference: `run`'s value minus `other_run`'s.
-- difference_low: The 95% interval of the paired difference, with the repository or file as the
--     unit. NULL for a single unit.
-- value: The metric in `run`, on what the two share.
-- other_value: The same in `other_run`.
with units as (
    select
        run,
        other_run,
        language,
        scope,
        metric,
        count(*) as files,
        sum(predictions::double) as predictions,
        sum(total) as total,
        sum(weight::double) as weight,
        sum(other_total) as other_total,
        sum(other_weight::double) as other_weight
    from file_differences
    group by run, other_run, language, scope, metric, unit
)

select
    run,
    other_run,
    language,
    scope,
    metric,
    sum(files)::bigint as files,
    sum(predictions)::bigint as predictions,
    sum(total) / sum(weight) as value,
    sum(other_total) / sum(other_weight) as other_value,
    value - other_value as difference,
    as_difference(
        metric, difference - paired_margin(total, weight, other_total, other_weight, units.files)
    ) as difference_low,
    as_difference(
        metric, difference + paired_margin(total, weight, other_total, other_weight, units.files)
    ) as difference_high
from units
group by run, other_run, language, scope, metric
