-- Means over files with their intervals, from rows of `file_accuracy`, which may have a `tag`.
create or replace macro means_over_files(metrics) as table
with units as (
    select
        columns('^(run|language|tag|scope)$'),
        unit,
        count(*) as files,
        count(mrr) as files_with_hits,
        sum(predictions) as predictions,
        sum(top1) as top1_sum,
        sum(mrr) as mrr_sum,
        sum(inverse_mean_depth) as inverse_sum,
        sum(rank_mrr) as rank_sum,
        sum(loss) as loss,
        sum(bytes) as bytes
    from query_table(metrics)
    group by all
),

means as (
    select
        columns('^(run|language|tag|scope)$'),
        sum(files)::bigint as files,
        sum(predictions)::bigint as predictions,
        sum(top1_sum) / sum(files) as top1,
        margin(top1_sum, units.files, units.files) as top1_margin,
        sum(mrr_sum) / sum(files_with_hits) as mrr,
        margin(mrr_sum, files_with_hits, files_with_hits) as mrr_margin,
        sum(inverse_sum) / sum(files_with_hits) as inverse_mean_depth,
        margin(inverse_sum, files_with_hits, files_with_hits) as inverse_margin,
        sum(rank_sum) / sum(files) as rank_mrr,
        margin(rank_sum, units.files, units.files) as rank_margin,
        perplexity(sum(loss), sum(predictions)) as perplexity,
        bits_per_byte(sum(loss), sum(bytes)) as bits_per_byte
    from units
    group by all
)

select
    columns('^(run|language|tag|scope)$'),
    files,
    predictions,
    top1,
    as_share(top1 - top1_margin) as top1_low,
    as_share(top1 + top1_margin) as top1_high,
    mrr,
    as_share(mrr - mrr_margin) as mrr_low,
    as_share(mrr + mrr_margin) as mrr_high,
    inverse_mean_depth,
    as_share(inverse_mean_depth - inverse_margin) as inverse_mean_depth_low,
    as_share(inverse_mean_depth + inverse_margin) as inverse_mean_depth_high,
    rank_mrr,
    as_share(rank_mrr - rank_margin) as rank_mrr_low,
    as_share(rank_mrr + rank_margin) as rank_mrr_high,
    perplexity,
    bits_per_byte
from means;
