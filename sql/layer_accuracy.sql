-- One row per run, language, scope and layer: Top-1 if the model stopped at that layer and its
-- state were read through the run's lens. The last layer's is that of `accuracy`.
--
-- run: The run's name.
-- language: The language of the files.
-- scope: Which targets count. See `scopes`.
-- layer: From 1.
-- files: How many have a target in the scope.
-- predictions: How many targets there are.
-- top1: The share of right guesses: per file, then the mean over files.
-- top1_low: The lower end of its 95% interval, with the repository or file as the unit.
-- top1_high: The upper end.
with per_file as (
    select
        run,
        language,
        scope,
        layer,
        file_id,
        sum(predictions) as targets,
        top1(sum(hits), targets) as share
    from current_sums('layer_sums')
    join scopes on tier >= lowest_tier
    group by run, language, scope, layer, file_id
),

units as (
    select
        run,
        language,
        scope,
        layer,
        count(*) as size,
        sum(targets) as targets,
        sum(share) as shares
    from per_file
    join file_units using (run, language, file_id)
    group by run, language, scope, layer, unit
)

select
    run,
    language,
    scope,
    layer::smallint as layer,
    sum(size)::bigint as files,
    sum(targets)::bigint as predictions,
    estimate(shares, size, size).mean as top1,
    as_share(estimate(shares, size, size).low) as top1_low,
    as_share(estimate(shares, size, size).high) as top1_high
from units
group by run, language, scope, layer
