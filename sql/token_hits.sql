-- One row per run, language, kind and target token: the ranks of `token_rankings` alone, which
-- need only the predictions of depth 1.
--
-- category: The most frequent one among the hits.
with spellings as (
    select run, language, correct, target, category, count(*) as hits
    from predictions
    where depth = 1
    group by run, language, correct, target, category
),

categories as (
    select run, language, correct, trimmed(target) as token, category, sum(hits) as hits
    from spellings
    where token_tier(target) = 2
    group by run, language, correct, token, category
)

select
    run,
    language,
    if(correct, 'best', 'worst') as kind,
    row_number() over (partition by run, language, kind order by sum(hits) desc, token) as rank,
    token,
    arg_min(category, (-hits, category)) as category,
    sum(hits)::bigint as hits
from categories
group by run, language, kind, token
