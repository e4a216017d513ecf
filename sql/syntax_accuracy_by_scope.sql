-- One row per run, language, scope and syntax class of the target.
--
-- share: Of the language's predictions.
-- top1: Pooled over targets, since many files hold only a few of a class.
-- top1_low: The 95% interval, with the repository or file as the unit.
-- mean_depth: Of the right predictions.
with units as (
    select
        run,
        language,
        scope,
        syntax,
        count(distinct file_id) as files,
        sum(predictions) as targets,
        sum(hits) as hits,
        sum(hit_depths) as hit_depths
    from current_sums('file_sums')
    join scopes on tier >= lowest_tier
    join file_units using (run, language, file_id)
    group by run, language, scope, syntax, unit
)

select
    run,
    language,
    scope,
    syntax,
    sum(targets)::bigint as predictions,
    sum(targets) / sum(sum(targets)) over (partition by run, language, scope) as share,
    top1(sum(hits), sum(targets)) as top1,
    as_share(top1 - margin(hits, targets, files)) as top1_low,
    as_share(top1 + margin(hits, targets, files)) as top1_high,
    mean_depth(sum(hit_depths), sum(hits)) as mean_depth
from units
group by run, language, scope, syntax
