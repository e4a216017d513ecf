-- One row per run, language, scope, measure of null attention and outcome: Pearson's r over
-- predictions.
--
-- measure: `ratio` is `predictions.deep_null_ratio`, and `weight` is `deep_null_weight`.
-- outcome: `depth`, `probability` or `correct`.
-- r: NULL where either side is constant.
-- r_low: The 95% interval, cluster-robust with the repository or file as the unit.
with unit_sums as (
    select
        run,
        language,
        scope,
        count(distinct file_id) as files,
        sum(predictions) as n,
        ['ratio', 'weight'] as measures,
        [sum(ratios), sum(weights)] as xs,
        [sum(ratio_squares), sum(weight_squares)] as xxs,
        ['depth', 'probability', 'correct'] as outcomes,
        [sum(depths), sum(probabilities), sum(hits)] as ys,
        [sum(squared_depths), sum(squared_probabilities), sum(hits)] as yys,
        [
            [sum(ratio_by_depth), sum(ratio_by_probability), sum(ratio_by_hit)],
            [sum(weight_by_depth), sum(weight_by_probability), sum(weight_by_hit)]
        ] as xys
    from current_sums('file_sums')
    join scopes on tier >= lowest_tier
    join file_units using (run, language, file_id)
    group by run, language, scope, unit
),

units as (
    select
        run,
        language,
        scope,
        measures[i] as measure,
        outcomes[j] as outcome,
        files,
        n,
        xs[i] as x,
        ys[j] as y,
        xxs[i] as xx,
        yys[j] as yy,
        xys[i][j] as xy
    from unit_sums
    cross join generate_series(1, 2) as each_measure (i)
    cross join generate_series(1, 3) as each_outcome (j)
),

-- Each unit's sums of squares and products, about the whole language's means.
centred as (
    select
        run,
        language,
        scope,
        measure,
        outcome,
        files,
        n,
        sum(x) over pair / sum(n) over pair as mean_x,
        sum(y) over pair / sum(n) over pair as mean_y,
        xx - 2 * mean_x * x + n * mean_x ^ 2 as x_squares,
        yy - 2 * mean_y * y + n * mean_y ^ 2 as y_squares,
        xy - mean_x * y - mean_y * x + n * mean_x * mean_y as products
    from units
    window pair as (partition by run, language, scope, measure, outcome)
),

-- A unit's influence on r, by the delta method. Rounding leaves a constant a variance near 1e-16.
influences as (
    select
        *,
        sum(x_squares) over pair / sum(n) over pair as x_variance,
        sum(y_squares) over pair / sum(n) over pair as y_variance,
        case
            when least(x_variance, y_variance) > 1e-13 then sqrt(x_variance * y_variance)
        end as scale,
        sum(products) over pair / sum(n) over pair / scale as pooled_r,
        products / scale
        - pooled_r / 2 * (x_squares / x_variance + y_squares / y_variance) as influence
    from centred
    window pair as (partition by run, language, scope, measure, outcome)
)

select
    run,
    language,
    scope,
    measure,
    outcome,
    sum(n)::bigint as predictions,
    any_value(pooled_r) as r,
    -- An interval for (r + 1) / 2 is one for a share.
    as_change(r - margin(influence, n, files)) as r_low,
    as_change(r + margin(influence, n, files)) as r_high
from influences
group by run, language, scope, measure, outcome
