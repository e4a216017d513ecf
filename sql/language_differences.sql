-- One row per run, ordered pair of languages, scope and metric, raw and adjusted: a test of whether
-- the two languages differ. Intervals are a jackknife over repositories or files, which allows for
-- a repository that has both languages.
--
-- run: The run's name.
-- language: The first language.
-- other_language: The one that it is compared with.
-- scope: Which targets count.
-- metric: As in `series_metrics`.
-- adjusted: False for the values of `accuracy`. True for the metric within each syntax class,
--     averaged with the weights that the classes have in the whole run.
-- value: The metric in `language`.
-- other_value: The metric in `other_language`.
-- difference: The first, less the second.
-- difference_low: The lower end of its 95% interval, which is not corrected. NULL where a language
--     has a single unit.
-- difference_high: The upper end.
-- p_value: Two-sided, with Holm's correction over all pairs of this run, scope and metric, raw and
--     adjusted apart. A pair counts once, though it has a row in each direction.
-- uncorrected_p_value: The same before that correction.
-- units: How many repositories or files `language` has.
-- other_units: How many `other_language` has.
-- coverage: The share of the run's targets that is compared, as the metric weighs them. Adjusted
--     values leave out a class that some language lacks, or has in only one of its units.
with units as (
    select
        run, scope, metric, adjusted,
        list({
            'language': language, 'value': value, 'coverage': coverage, 'share': share, 'pull': pull
        }) as languages
    from language_pulls
    group by run, scope, metric, adjusted, unit
),

-- Each language of a unit with each, itself included.
meetings as (
    select * exclude (languages), unnest(languages) as other
    from (select *, unnest(languages) as own from units)
),

covariances as (
    select
        run, scope, metric, adjusted,
        own.language,
        other.language as other_language,
        any_value(own.value) as value,
        any_value(own.coverage) as coverage,
        count(*) as units,
        sum(own.pull * other.pull) as covariance,
        sum(own.share * other.share) as overlap,
        freedom(own.share) as df
    from meetings
    group by all
),

estimates as (
    select
        run, scope, metric, adjusted,
        {
            'language': language,
            'value': any_value(value),
            'coverage': any_value(coverage),
            'units': any_value(units) filter (language = other_language),
            'df': any_value(df) filter (language = other_language),
            'covariances': map(list(other_language), list(covariance)),
            'overlaps': map(list(other_language), list(overlap))
        } as own
    from covariances
    group by run, scope, metric, adjusted, language
),

pairs as (
    select
        *,
        own.value - other.value as difference,
        own.covariances[own.language] as own_variance,
        other.covariances[other.language] as other_variance,
        coalesce(own.covariances[other.language], 0) as covariance,
        -- 0 for languages that share no unit, and 1 where all units have both alike.
        coalesce(own.overlaps[other.language], 0)
            / sqrt(own.overlaps[own.language] * other.overlaps[other.language]) as overlap
    from (
        select *, unnest(list(own) over (partition by run, scope, metric, adjusted)) as other
        from estimates
    )
    where own.language < other.language
),

uncertainties as (
    select
        *,
        greatest(0, own_variance + other_variance - 2 * covariance) as variance,
        if(own.df + other.df is null, null, least(own.df, other.df)) as paired_df,
        coalesce(welch_freedom(own_variance, own.df, other_variance, other.df), paired_df)
            as unpaired_df,
        overlap * paired_df + (1 - overlap) * unpaired_df as df
    from pairs
),

tests as (
    select *, t_margin(variance, df) as margin, t_test(difference, variance, df) as p
    from uncertainties
),

families as (
    select *, list(p) over (partition by run, scope, metric, adjusted) as family from tests
),

directions as (
    select
        run, scope, metric, adjusted, margin, p,
        holm(p, family) as p_value,
        unnest([own, other]) as first,
        unnest([other, own]) as second
    from families
)

select
    run,
    first.language,
    second.language as other_language,
    scope,
    metric,
    adjusted,
    first.value,
    second.value as other_value,
    first.value - second.value as difference,
    as_difference(metric, difference - margin) as difference_low,
    as_difference(metric, difference + margin) as difference_high,
    p_value,
    p as uncorrected_p_value,
    first.units,
    second.units as other_units,
    first.coverage
from directions
