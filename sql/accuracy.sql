-- One row per run, language and scope: the thesis's Table 2.
--
-- top1: The share of right predictions: per file, then the mean over files.
-- top1_low: The 95% interval, with the repository or file as the unit. NULL for a single unit.
-- mrr: The mean of 1/depth over right predictions (thesis equation 3), per file, then over files.
-- inverse_mean_depth: 1 / the mean depth of right predictions, per file, then over files.
-- rank_mrr: The mean of 1/target_rank, per file, then over files.
-- perplexity: Pooled over targets.
-- bits_per_byte: Pooled over targets. Unlike perplexity, it compares across tokenizers.
with units as (
    select
        run,
        language,
        scope,
        count(*) as files,
        count(mrr) as files_with_hits,
        sum(predictions) as predictions,
        sum(top1) as top1_sum,
        sum(mrr) as mrr_sum,
        sum(inverse_mean_depth) as inverse_sum,
        sum(rank_mrr) as rank_sum,
        sum(loss) as loss,
        sum(bytes) as bytes
    from file_accuracy
    group by run, language, scope, unit
)

select
    run,
    language,
    scope,
    sum(files)::bigint as files,
    sum(predictions)::bigint as predictions,
    sum(top1_sum) / sum(files) as top1,
    as_share(top1 - margin(top1_sum, units.files)) as top1_low,
    as_share(top1 + margin(top1_sum, units.files)) as top1_high,
    sum(mrr_sum) / sum(files_with_hits) as mrr,
    as_share(mrr - margin(mrr_sum, files_with_hits)) as mrr_low,
    as_share(mrr + margin(mrr_sum, files_with_hits)) as mrr_high,
    sum(inverse_sum) / sum(files_with_hits) as inverse_mean_depth,
    as_share(inverse_mean_depth - margin(inverse_sum, files_with_hits)) as inverse_mean_depth_low,
    as_share(inverse_mean_depth + margin(inverse_sum, files_with_hits)) as inverse_mean_depth_high,
    sum(rank_sum) / sum(files) as rank_mrr,
    as_share(rank_mrr - margin(rank_sum, units.files)) as rank_mrr_low,
    as_share(rank_mrr + margin(rank_sum, units.files)) as rank_mrr_high,
    exp(sum(loss) / sum(predictions)) as perplexity,
    sum(loss) / ln(2) / sum(bytes) as bits_per_byte
from units
group by run, language, scope
