-- One row per run, language, depths, kind, floor and target token: `token_tallies` in order of rate.
-- Other columns are as in `token_tallies`.
--
-- least_occurrences: 10, 50 or 250. Rarer tokens are left out, as their rates say little.
-- rank: By rate, then by hits, then by text.
select
    run,
    language,
    depths,
    kind,
    least_occurrences,
    row_number() over (
        partition by run, language, depths, kind, least_occurrences
        order by rate desc, hits desc, token
    ) as rank,
    token,
    category,
    hits,
    occurrences,
    rate
from token_tallies
join (values (10), (50), (250)) as floors (least_occurrences) on occurrences >= least_occurrences
