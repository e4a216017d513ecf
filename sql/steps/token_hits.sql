-- One row per run, language, kind and target token: the ranks of `token_rankings` alone, which
-- need only the predictions of depth 1.
--
-- category: The most frequent one among the hits.
-- rank: By hits, ties by text.
-- hits: How many predictions of the token were of that kind.
with early as (
    select run, language, token, category, sum(early_hits) as best, sum(early_misses) as worst
    from stored_token_sums
    where early_hits + early_misses > 0
    group by run, language, token, category
),

categories as (
    select
        run,
        language,
        token,
        category,
        unnest(['best', 'worst']) as kind,
        unnest([best, worst]) as hits
    from early
    where token_tier(token) = 2
)

select
    run,
    language,
    kind,
    row_number() over (partition by run, language, kind order by sum(hits) desc, token) as rank,
    token,
    arg_min(category, (-hits, category)) as category,
    sum(hits)::bigint as hits
from categories
where categories.hits > 0
group by run, language, kind, token
