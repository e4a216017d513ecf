-- One row per run, language, kind and target token: the thesis's Table 3.
-- Excluded tokens are left out, and tokens that are equal after trimming are one row.
--
-- kind: `best` counts right predictions of depth 1, and `worst` wrong ones.
-- rank: By hits, ties by text.
-- category: The token's most frequent one.
-- occurrences: How often the token was a target.
-- rate: hits / occurrences.
with spellings as (
    select
        run,
        language,
        target,
        category,
        count(*) as occurrences,
        sum((depth = 1 and correct)::int) as best,
        sum((depth = 1 and not correct)::int) as worst
    from predictions
    group by run, language, target, category
),

categories as (
    select
        run,
        language,
        trimmed(target) as token,
        category,
        sum(occurrences) as occurrences,
        sum(best) as best,
        sum(worst) as worst
    from spellings
    where token_tier(target) = 2
    group by run, language, token, category
),

counted as (
    select
        run,
        language,
        token,
        arg_min(category, (-occurrences, category)) as category,
        sum(occurrences)::bigint as occurrences,
        unnest(['best', 'worst']) as kind,
        unnest([sum(best), sum(worst)])::bigint as hits
    from categories
    group by run, language, token
)

select
    run,
    language,
    kind,
    row_number() over (partition by run, language, kind order by hits desc, token) as rank,
    token,
    category,
    hits,
    occurrences,
    hits / occurrences as rate
from counted
where hits > 0
