-- One row per run, language, depths, kind and target token: how often the token was predicted
-- rightly or missed. Excluded tokens are left out, and tokens that are equal after trimming are one
-- row.
--
-- depths: `first` counts only predictions of depth 1, as the thesis does, and `any` counts all.
-- kind: `best` counts right predictions, and `worst` wrong ones.
-- rank: By hits, ties by text.
-- token: The target, without the white space around it.
-- category: The token's most frequent one.
-- hits: How many predictions of the token were of that kind and depth.
-- occurrences: How often the token was a target.
-- rate: hits / occurrences.
-- ties: How many other tokens of the list have as many hits.
with categories as (
    select
        run,
        language,
        token,
        category,
        sum(occurrences) as targets,
        sum(hits) as hits,
        sum(early_hits) as early_hits,
        sum(early_misses) as early_misses
    from stored_token_sums
    group by run, language, token, category
),

tallies as (
    select
        run,
        language,
        token,
        arg_min(category, (-targets, category)) as category,
        sum(targets)::bigint as occurrences,
        unnest(['first', 'first', 'any', 'any']) as depths,
        unnest(['best', 'worst', 'best', 'worst']) as kind,
        unnest([sum(early_hits), sum(early_misses), sum(hits), sum(targets - hits)]) as tally
    from categories
    where token_tier(token) = 2
    group by run, language, token
)

select
    run,
    language,
    depths,
    kind,
    row_number() over (partition by run, language, depths, kind order by tally desc, token) as rank,
    token,
    category,
    tally::bigint as hits,
    occurrences,
    tally / occurrences as rate,
    count(*) over (partition by run, language, depths, kind, tally) - 1 as ties
from tallies
where tally > 0
