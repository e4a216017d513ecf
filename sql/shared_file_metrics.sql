-- One row per ordered pair of runs, shared file, scope and metric: `run`'s side of a comparison,
-- on the targets that `shared_files` gives.
--
-- metric: A column of `accuracy`. Across tokenizers there is only `bits_per_byte` in scope `all`.
-- total: The metric of any set of files is sum(total) / sum(weight).
-- weight: The targets' bytes for `bits_per_byte`, else 1.
with tiers as (
    select
        run,
        other_run,
        language,
        file_id,
        tier,
        count(*) as predictions,
        sum(correct::int) as hits,
        sum(correct::int / depth) as reciprocal_depths,
        sum(correct::int * depth) as depths,
        sum(1 / target_rank) as reciprocal_ranks,
        -sum(target_logprob) as loss,
        sum(target_bytes) as bytes
    from predictions
    join shared_files using (run, language, file_id)
    where position - first_position between 0 and targets - 1
    group by run, other_run, language, file_id, tier
),

metrics as (
    select
        run,
        other_run,
        language,
        file_id,
        scope,
        sum(predictions)::bigint as predictions,
        unnest(['top1', 'mrr', 'inverse_mean_depth', 'rank_mrr', 'bits_per_byte']) as metric,
        unnest([
            sum(hits) / sum(predictions),
            sum(reciprocal_depths) / nullif(sum(hits), 0),
            sum(hits) / nullif(sum(depths), 0),
            sum(reciprocal_ranks) / sum(predictions),
            sum(loss) / ln(2)
        ]) as total,
        unnest([1, 1, 1, 1, sum(bytes)::bigint]) as weight
    from tiers
    join scopes on tier >= lowest_tier
    group by run, other_run, language, file_id, scope
)

select metrics.*, unit
from metrics
join shared_files using (run, other_run, language, file_id)
where total is not null and (same_tokenizer or (metric = 'bits_per_byte' and scope = 'all'))
