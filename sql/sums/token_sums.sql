-- One row per language, trimmed target and category. A prediction of depth 1 is early.
with spellings as (
    select
        run,
        language,
        target,
        category,
        count(*) as occurrences,
        sum(correct::int) as hits,
        sum((depth = 1 and correct)::int) as early_hits,
        sum((depth = 1 and not correct)::int) as early_misses
    from query_table(source)
    group by all
)

select
    run,
    language,
    trimmed(target) as token,
    category,
    sum(occurrences) as occurrences,
    sum(hits) as hits,
    sum(early_hits) as early_hits,
    sum(early_misses) as early_misses
from spellings
group by all
