-- One row per run, language and syntax class of the target.
--
-- share: Of the language's predictions.
-- top1: Pooled over targets, since many files hold only a few of a class.
-- top1_low: The 95% interval, with the repository or file as the unit.
-- mean_depth: Of the right predictions.
with per_file as (
    select
        run,
        language,
        file_id,
        syntax,
        count(*) as targets,
        sum(correct::int) as hits,
        sum(correct::int * depth) as depths
    from predictions
    group by run, language, file_id, syntax
),

units as (
    select run, language, syntax, sum(targets) as targets, sum(hits) as hits, sum(depths) as depths
    from per_file
    join file_units using (run, language, file_id)
    group by run, language, syntax, unit
)

select
    run,
    language,
    syntax,
    sum(targets)::bigint as predictions,
    sum(targets) / sum(sum(targets)) over (partition by run, language) as share,
    sum(hits) / sum(targets) as top1,
    as_share(top1 - margin(hits, targets)) as top1_low,
    as_share(top1 + margin(hits, targets)) as top1_high,
    sum(depths) / nullif(sum(hits), 0) as mean_depth
from units
group by run, language, syntax
