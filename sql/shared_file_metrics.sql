-- One row per ordered pair of runs, shared file, scope and metric: `run`'s side of a comparison,
-- on the targets that `shared_files` gives.
--
-- metric: A column of `accuracy`. Across tokenizers there is only `bits_per_byte` in scope `all`.
-- total: The metric of any set of files is sum(total) / sum(weight).
-- weight: The targets' bytes for `bits_per_byte`, else 1.
with whole as (
    select other_run, file_accuracy.* exclude (unit)
    from file_accuracy
    join shared_files using (run, language, file_id)
    where same_slice or not same_tokenizer
),

-- The terms of `file_accuracy`, on a part of the file's targets.
overlapping as (
    select
        run,
        other_run,
        language,
        file_id,
        scope,
        count(*) as predictions,
        avg(correct::int) as top1,
        avg(1 / depth) filter (correct) as mrr,
        1 / avg(depth) filter (correct) as inverse_mean_depth,
        avg(1 / target_rank) as rank_mrr,
        -sum(target_logprob) as loss,
        sum(target_bytes)::bigint as bytes
    from predictions
    join shared_files using (run, language, file_id)
    join scopes on tier >= lowest_tier
    where same_tokenizer and not same_slice and position - first_position between 0 and targets - 1
    group by run, other_run, language, file_id, scope
),

metrics as (
    select
        run,
        other_run,
        language,
        file_id,
        scope,
        predictions,
        unnest(['top1', 'mrr', 'inverse_mean_depth', 'rank_mrr', 'bits_per_byte']) as metric,
        unnest([top1, mrr, inverse_mean_depth, rank_mrr, loss / ln(2)]) as total,
        unnest([1, 1, 1, 1, bytes]) as weight
    from (from whole union all by name from overlapping)
)

select metrics.*, unit
from metrics
join shared_files using (run, other_run, language, file_id)
where total is not null and (same_tokenizer or (metric = 'bits_per_byte' and scope = 'all'))
