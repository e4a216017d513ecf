-- One row per run, language, kind and target token: the thesis's Table 3.
-- Excluded tokens are left out, and tokens that are equal after trimming are one row.
--
-- kind: `best` counts right predictions of depth 1, and `worst` wrong ones.
-- rank: By hits, ties by text.
-- category: The token's most frequent one.
-- occurrences: How often the token was a target.
-- rate: hits / occurrences.
with categories as (
    select
        run,
        language,
        kind,
        rank,
        token,
        hits,
        targets.category,
        sum(occurrences) as occurrences
    from token_hits
    join stored_token_sums as targets using (run, language, token)
    group by run, language, kind, rank, token, hits, targets.category
)

select
    run,
    language,
    kind,
    rank,
    token,
    arg_min(category, (-occurrences, category)) as category,
    hits,
    sum(occurrences)::bigint as occurrences,
    hits / sum(occurrences) as rate
from categories
group by run, language, kind, rank, token, hits
