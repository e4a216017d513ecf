-- One row per run, language, deep layer and token among the ten best or ten worst. Tokens that are
-- in both lists are left out.
--
-- n: The token's depth-1 predictions of that kind.
-- null_ratio: The mean of their sampled heads in this layer.
-- own_variance: The mean variance over the deep layers within one of those predictions.
-- rank: As in `token_rankings`.
with listed as (
    select run, language, kind, rank, token, category, kind = 'best' as correct
    from token_hits
    where rank <= 10
    qualify count(*) over (partition by run, language, token) = 1
)

select
    run,
    language,
    kind,
    rank,
    token,
    category,
    layer::bigint as layer,
    sum(predictions)::bigint as n,
    sum(null_ratios) / sum(predictions) as null_ratio,
    sum(own_variances) / sum(predictions) as own_variance
from listed
join stored_early_null_sums using (run, language, correct, token)
group by run, language, kind, rank, token, category, layer
