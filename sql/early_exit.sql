-- One row per run, language, scope and patience: what the model would get right, and how many
-- layers it would use, if it stopped once that many layers in a row made the same guess through
-- the run's lens. Where they never do, it runs to the end. Earlier tokens keep all their layers.
--
-- run: The run's name.
-- language: The language of the files.
-- scope: Which targets count. See `scopes`.
-- patience: How many layers in a row must agree. With 1, the first layer decides.
-- files: How many have a target in the scope.
-- predictions: How many targets there are.
-- top1: The share of right guesses: per file, then the mean over files.
-- top1_low: The lower end of its 95% interval, with the repository or file as the unit.
-- top1_high: The upper end.
-- mean_layers: The layers used for a prediction: per file, then the mean over files.
-- mean_layers_low: The lower end of its 95% interval.
-- mean_layers_high: The upper end.
with per_file as (
    select
        run,
        language,
        scope,
        patience,
        file_id,
        sum(predictions) as targets,
        top1(sum(hits), targets) as share,
        sum(layers_used) / targets as layers
    from current_sums('exit_sums')
    join scopes on tier >= lowest_tier
    group by run, language, scope, patience, file_id
),

units as (
    select
        run,
        language,
        scope,
        patience,
        count(*) as size,
        sum(targets) as targets,
        sum(share) as shares,
        sum(layers) as layers
    from per_file
    join file_units using (run, language, file_id)
    group by run, language, scope, patience, unit
)

select
    run,
    language,
    scope,
    patience::smallint as patience,
    sum(size)::bigint as files,
    sum(targets)::bigint as predictions,
    estimate(shares, size, size).mean as top1,
    as_share(estimate(shares, size, size).low) as top1_low,
    as_share(estimate(shares, size, size).high) as top1_high,
    estimate(layers, size, size).mean as mean_layers,
    held(estimate(layers, size, size).low, patience) as mean_layers_low,
    held(estimate(layers, size, size).high, patience, any_value(last_layer)) as mean_layers_high
from units
join (select run, layers as last_layer from stored_runs) using (run)
group by run, language, scope, patience
