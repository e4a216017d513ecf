-- One row per run, language, fill, way of choosing heads, share and scope: `ablation_effects` over
-- all syntax classes, with the random orders averaged. Wherever those enter, an interval also
-- allows for how much they differ from each other.
--
-- run: The run's name.
-- language: The language of the files.
-- fill: What took the heads' place: `mean` or `zero`.
-- mean_source: The code that the means were taken over.
-- mean_id: A digest of those tokens. Rows with the same one used the same means.
-- chosen_by: `null_ratio` (highest first), `output_norm` (smallest first) or `random`.
-- share: Of all heads, before it is rounded to whole heads.
-- scope: Which targets count, as in `ablation_effects`.
-- units: How many repositories or files the intervals rest on.
-- predictions: How many targets there are.
-- intact_top1: The intact model's share of right predictions.
-- top1_change: The share with those heads switched off, less that one.
-- top1_change_low: The lower end of its 95% interval.
-- top1_change_high: The upper end.
-- bits_per_byte_change: The same for the loss.
-- bits_per_byte_change_low: The lower end of its 95% interval.
-- bits_per_byte_change_high: The upper end.
-- top1_over_random: `top1_change`, less that of as many random heads. Above 0, these heads are
--     cheaper to lose. NULL for `random` itself.
-- top1_over_random_low: The lower end of its 95% interval.
-- top1_over_random_high: The upper end.
with trials as (
    select
        *,
        sum(gained_hits) over whole_trial / sum(targets) over whole_trial as trial_top1,
        sum(added_bits) over whole_trial / sum(bytes) over whole_trial as trial_bits
    from trial_units
    where syntax = 'all' and share is not null
    window whole_trial as (partition by run, language, fill, chosen_by, share, seed, scope)
),

averaged as (
    select
        run,
        language,
        fill,
        mean_source,
        mean_id,
        chosen_by,
        share,
        scope,
        unit,
        max(files) as files,
        avg(columns(['targets', 'bytes', 'intact_hits', 'gained_hits', 'added_bits'])),
        margin_of_orders(trial_top1) as top1_by_order,
        margin_of_orders(trial_bits) as bits_by_order
    from trials
    group by run, language, fill, mean_source, mean_id, chosen_by, share, scope, unit
),

paired as (
    select
        *,
        gained_hits - max(gained_hits) filter (chosen_by = 'random') over alike as hits_over_random,
        max(top1_by_order) over alike as random_by_order
    from averaged
    window alike as (partition by run, language, fill, share, scope, unit)
),

estimates as (
    select
        run,
        language,
        fill,
        mean_source,
        mean_id,
        chosen_by,
        share,
        scope,
        count(*) as units,
        sum(targets)::bigint as predictions,
        top1(sum(intact_hits), sum(targets)) as intact_top1,
        widened(estimate(gained_hits, targets, files), max(top1_by_order)) as hits,
        widened(estimate(added_bits, bytes, files), max(bits_by_order)) as loss,
        if(
            chosen_by <> 'random',
            widened(estimate(hits_over_random, targets, files), max(random_by_order)),
            null
        ) as lead
    from paired
    group by run, language, fill, mean_source, mean_id, chosen_by, share, scope
)

select
    * exclude (hits, loss, lead),
    hits.mean as top1_change,
    as_change(hits.low) as top1_change_low,
    as_change(hits.high) as top1_change_high,
    loss.mean as bits_per_byte_change,
    loss.low as bits_per_byte_change_low,
    loss.high as bits_per_byte_change_high,
    lead.mean as top1_over_random,
    as_change(lead.low) as top1_over_random_low,
    as_change(lead.high) as top1_over_random_high
from estimates
