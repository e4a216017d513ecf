-- One row per run, language and scope: how much later wrong predictions settle than right ones.
-- Depths are pooled over targets.
--
-- right_depth: The mean depth of the right predictions.
-- wrong_depth: The mean depth of the wrong ones.
-- gap: The second, less the first, in layers.
with units as (
    select
        run,
        language,
        scope,
        count(distinct file_id) as files,
        sum(hits) as hits,
        sum(hit_depths) as hit_depths,
        sum(predictions - hits) as misses,
        sum(depths - hit_depths) as miss_depths
    from current_sums('file_sums')
    join scopes on tier >= lowest_tier
    join file_units using (run, language, file_id)
    group by run, language, scope, unit
),

gaps as (
    select
        run,
        language,
        scope,
        count(*) as units,
        mean_depth(sum(hit_depths), sum(hits)) as right_depth,
        mean_depth(sum(miss_depths), sum(misses)) as wrong_depth,
        paired_margin(miss_depths::double, misses, hit_depths::double, hits, files) as margin
    from units
    group by run, language, scope
)

select
    gaps.* exclude (margin),
    wrong_depth - right_depth as gap,
    held(gap - margin, 1 - layers, layers - 1) as gap_low,
    held(gap + margin, 1 - layers, layers - 1) as gap_high
from gaps
join stored_runs using (run)
