-- One row per run, language, scope, metric and unit, raw and adjusted: the terms of
-- `language_differences`. A raw metric is the case of a single class that holds all targets.
--
-- run: The run's name.
-- language: The language of the files.
-- scope: Which targets count.
-- metric: As in `series_metrics`.
-- adjusted: Each syntax class has the weight that it has in the whole run.
-- coverage: The share of the run that lies in the classes which are used.
-- value: The language's metric.
-- unit: The repository where known, else the file.
-- share: The unit's weight in the value.
-- pull: How far the value moves without the unit. The squares add up to its variance.
with class_sums as not materialized (
    -- Pooled metrics need no files, so a unit stands in for one.
    select file_sums.* replace (unit as file_id), syntax as stratum
    from file_sums
    join file_units using (run, language, file_id)
),

cells as (
    select run, language, scope, metric, false as adjusted, null as stratum, unit, total, weight
    from unit_metrics

    union all

    select
        run, language, scope, unnest(compared_metrics()), true, stratum, file_id,
        unnest(metric_totals(class)) * unnest(pooling_factors(class)),
        unnest(metric_weights(class)) * unnest(pooling_factors(class))
    from file_metrics_of('class_sums') as class
),

classes as (
    select
        run, language, scope, metric, adjusted, stratum,
        sum(total) as totals,
        sum(weight) as weights,
        count(*) as units,
        list({'unit': unit, 'total': total, 'weight': weight}) as members
    from cells
    where weight > 0
    group by all
),

-- A class that one unit alone has would have no variance, so it does not count as present.
presence as (
    select
        *,
        units >= least(2, max(units) over (partition by run, scope, metric, adjusted, language))
            as is_present,
        count(distinct language) over (partition by run, scope, metric, adjusted) as languages,
        sum(weights) over (partition by run, scope, metric, adjusted) as run_weight
    from classes
),

common_classes as (
    select *, sum(weights) over class as class_weight
    from presence
    window class as (partition by run, scope, metric, adjusted, stratum)
    qualify count_if(is_present) over class = languages
),

mixed as (
    select
        *,
        sum(class_weight) over own / run_weight as coverage,
        class_weight / sum(class_weight) over own as mix,
        sum(class_weight * totals / weights) over own / sum(class_weight) over own as value
    from common_classes
    window own as (partition by run, scope, metric, adjusted, language)
)

select
    run,
    language,
    scope,
    metric,
    adjusted,
    any_value(coverage) as coverage,
    any_value(value) as value,
    unit,
    sum(mix * weight / weights) as share,
    sum(mix * pull(total, weight, totals, weights, units)) as pull
from (select * exclude (members), unnest(members, recursive := true) from mixed)
group by run, language, scope, metric, adjusted, unit
