-- One row per run, language, scope and tenth of the probability scale that holds a prediction.
--
-- bin: From 0, for probabilities under 0.1, to 9.
-- top1: The share of right predictions. It equals `mean_probability` in a calibrated model.
-- top1_low: The 95% interval, with the repository or file as the unit.
-- calibration_error: The language's mean gap between the two, weighted by predictions (ECE).
-- mean_probability: The model's mean probability for the tokens that it predicted.
with units as (
    select
        run,
        language,
        scope,
        bin,
        count(distinct file_id) as files,
        sum(predictions) as targets,
        sum(hits) as hits,
        sum(probabilities) as expected_hits
    from current_sums('bin_sums')
    join scopes on tier >= lowest_tier
    join file_units using (run, language, file_id)
    group by run, language, scope, bin, unit
)

select
    run,
    language,
    scope,
    bin,
    sum(targets)::bigint as predictions,
    sum(expected_hits) / sum(targets) as mean_probability,
    top1(sum(hits), sum(targets)) as top1,
    as_share(top1 - margin(hits, targets, files)) as top1_low,
    as_share(top1 + margin(hits, targets, files)) as top1_high,
    sum(abs(sum(hits - expected_hits))) over (partition by run, language, scope)
    / sum(sum(targets)) over (partition by run, language, scope) as calibration_error
from units
group by run, language, scope, bin
