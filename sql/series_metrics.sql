-- One row per series, run, language, scope and metric: the run's value, and its paired difference
-- from the base. `set variable base_run = 'NAME'` chooses the base, and `set variable compared_runs
-- = ['A', 'B']` compares any runs in place of the series. Intervals are a jackknife over
-- repositories or files, and NULL where those are too few or all agree exactly.
--
-- series: The series' name. NULL for the runs of `compared_runs`.
-- step: The training step, where the name of the checkpoint or revision gives one.
-- run: The run's name.
-- language: The language of the files.
-- scope: Which targets count.
-- metric: A column of `accuracy`, or `null_ratio` or `null_weight` as in `file_accuracy`.
-- value: Over all of the run's files, as in `accuracy`.
-- value_low: The lower end of its 95% interval.
-- value_high: The upper end.
-- base: The run that differences are taken from. By default it is the series' first.
-- difference: `paired_value` less `base_value`, or 0 for the base itself. Across tokenizers only
--     `bits_per_byte` in scope `all` has one, which is taken on the same bytes.
-- difference_low: The lower end of its 95% interval, which is not corrected.
-- difference_high: The upper end.
-- p_value: Two-sided, with Holm's correction over all runs and languages of this series, scope
--     and metric.
-- uncorrected_p_value: The same before that correction.
-- paired_value: The run's metric on the targets that it shares with the base.
-- base_value: The base's metric on those.
-- files: How many files the difference rests on.
-- units: How many repositories or files its interval rests on.
-- predictions: How many of the run's targets it rests on.
-- place: The run's place in the series, from 1.
with own_pulls as (
    select
        *,
        pull(total, weight, sum(total) over run_units, sum(weight) over run_units,
            count(*) over run_units) as pull
    from unit_metrics
    where run in (select run from compared_runs)
    window run_units as (partition by run, language, scope, metric)
),

own_values as (
    select
        run,
        language,
        scope,
        metric,
        sum(total) / sum(weight) as value,
        sum(pull ^ 2) as variance,
        freedom(weight) as df
    from own_pulls
    group by all
),

paired_units as (
    select
        run,
        base,
        language,
        scope,
        metric,
        count(*) as files,
        sum(predictions::double) as predictions,
        sum(total) as total,
        sum(weight::double) as weight,
        sum(base_total) as base_total,
        sum(base_weight::double) as base_weight
    from base_file_differences
    group by run, base, language, scope, metric, unit
),

paired_pulls as (
    select
        *,
        pull(total, weight, sum(total) over pair, sum(weight) over pair, count(*) over pair)
        - pull(base_total, base_weight, sum(base_total) over pair, sum(base_weight) over pair,
            count(*) over pair) as pull
    from paired_units
    window pair as (partition by run, base, language, scope, metric)
),

differences as (
    select
        run,
        base,
        language,
        scope,
        metric,
        sum(files)::bigint as files,
        count(*) as units,
        sum(predictions)::bigint as predictions,
        sum(total) / sum(weight) as paired_value,
        sum(base_total) / sum(base_weight) as base_value,
        sum(pull ^ 2) as paired_variance,
        freedom(weight + base_weight) as paired_df
    from paired_pulls
    group by all
),

changes as (
    select *, if(run = base, 0, paired_value - base_value) as difference
    from compared_runs
    join own_values using (run)
    left join differences using (run, base, language, scope, metric)
),

tests as (
    select *, t_test(difference, paired_variance, paired_df) as p from changes
),

families as (
    select *, list(p) over (partition by series, scope, metric) as family from tests
)

select
    series,
    step,
    run,
    language,
    scope,
    metric,
    value,
    as_metric(metric, value - t_margin(variance, df)) as value_low,
    as_metric(metric, value + t_margin(variance, df)) as value_high,
    base,
    difference,
    as_difference(metric, difference - t_margin(paired_variance, paired_df)) as difference_low,
    as_difference(metric, difference + t_margin(paired_variance, paired_df)) as difference_high,
    holm(p, family) as p_value,
    p as uncorrected_p_value,
    paired_value,
    base_value,
    files,
    units,
    predictions,
    place
from families
