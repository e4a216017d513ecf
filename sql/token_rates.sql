-- One row per run, language, kind, floor and target token: `token_rankings` in order of rate.
--
-- least_occurrences: 10, 50 or 250. Rarer tokens are left out, as their rates say little.
-- rank: By rate, then by hits, then by text.
select
    run,
    language,
    kind,
    least_occurrences,
    row_number() over (
        partition by run, language, kind, least_occurrences order by rate desc, hits desc, token
    ) as rank,
    token,
    category,
    hits,
    occurrences,
    rate
from token_rankings
join (values (10), (50), (250)) as floors (least_occurrences) on occurrences >= least_occurrences
