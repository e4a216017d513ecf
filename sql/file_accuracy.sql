-- One row per scored file and scope: the terms that `accuracy` averages.
--
-- unit: What intervals treat as independent: the repository where known, else the file.
-- loss: The summed negative log-probability of the targets, in nats.
-- bytes: The summed length of the targets.
with vocabulary as materialized (  -- Classing each token once is faster than each target.
    select run, token_id as target_id, token_tier(token) as token_tier from tokens
),

tiers as (
    select
        run,
        language,
        file_id,
        token_tier,
        count(*) as predictions,
        sum(correct::int) as hits,
        sum(correct::int / depth) as reciprocal_depths,
        sum(correct::int * depth) as depths,
        sum(1 / target_rank) as reciprocal_ranks,
        -sum(target_logprob) as loss,
        sum(target_bytes) as bytes
    from predictions
    join vocabulary using (run, target_id)
    group by run, language, file_id, token_tier
),

scoped as (
    select
        run,
        language,
        file_id,
        scope,
        sum(predictions)::bigint as predictions,
        sum(hits) / sum(predictions) as top1,
        sum(reciprocal_depths) / nullif(sum(hits), 0) as mrr,
        sum(hits) / nullif(sum(depths), 0) as inverse_mean_depth,
        sum(reciprocal_ranks) / sum(predictions) as rank_mrr,
        sum(loss) as loss,
        sum(bytes)::bigint as bytes
    from tiers
    join scopes on token_tier >= lowest_tier
    group by run, language, file_id, scope
)

select scoped.*, unit
from scoped
join file_units using (run, language, file_id)
