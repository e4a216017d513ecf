-- One row per ordered pair of runs, language, scope and metric: a paired comparison on the files
-- that both runs scored. Filter on `run` and `other_run`, or every pair is computed.
--
-- metric: A column of `accuracy`. Across tokenizers there is only `bits_per_byte` in scope `all`.
-- predictions: `run`'s. With the same tokenizer, these are the targets that both runs have.
-- difference: `run`'s value minus `other_run`'s.
-- difference_low: The 95% interval of the paired difference, with the repository or file as the
--     unit. NULL for a single unit.
with units as (
    select
        run,
        other_run,
        language,
        scope,
        metric,
        count(*) as files,
        sum(predictions) as predictions,
        sum(total) as total,
        sum(weight) as weight,
        sum(other_total) as other_total,
        sum(other_weight) as other_weight
    from file_differences
    group by run, other_run, language, scope, metric, unit
),

-- How far each unit pulls the difference of the two ratios, to first order.
influences as (
    select
        *,
        sum(total) over pair / sum(weight) over pair as value,
        sum(other_total) over pair / sum(other_weight) over pair as other_value,
        (total - value * weight) / avg(weight) over pair
            - (other_total - other_value * other_weight) / avg(other_weight) over pair as influence
    from units
    window pair as (partition by run, other_run, language, scope, metric)
)

select
    run,
    other_run,
    language,
    scope,
    metric,
    sum(files)::bigint as files,
    sum(predictions)::bigint as predictions,
    any_value(value) as value,
    any_value(other_value) as other_value,
    any_value(value - other_value) as difference,
    difference - margin(influence, 1) as difference_low,
    difference + margin(influence, 1) as difference_high
from influences
group by run, other_run, language, scope, metric
