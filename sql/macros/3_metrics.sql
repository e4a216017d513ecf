-- Every metric, from sums over some targets. `file_sums` has the terms.
create or replace macro top1(hits, predictions) as hits / predictions;
create or replace macro mrr(hit_reciprocal_depths, hits) as hit_reciprocal_depths / nullif(hits, 0);
create or replace macro mean_depth(hit_depths, hits) as hit_depths / nullif(hits, 0);
create or replace macro inverse_mean_depth(hit_depths, hits) as 1 / mean_depth(hit_depths, hits);
create or replace macro rank_mrr(reciprocal_ranks, predictions) as reciprocal_ranks / predictions;
create or replace macro perplexity(loss, predictions) as exp(loss / predictions);
create or replace macro bits(loss) as loss / ln(2);
create or replace macro bits_per_byte(loss, bytes) as bits(loss) / bytes;
create or replace macro null_ratio(ratios, predictions) as ratios / predictions;
create or replace macro null_weight(weights, predictions) as weights / predictions;

-- Each file's metrics in each scope, from rows shaped as `file_sums`. Rows that have an `other_run`
-- or a `stratum` are kept apart by it.
create or replace macro file_metrics_of(sums) as table
with tiers as (
    select
        columns('^(run|other_run|language|file_id|stratum)$'),
        tier,
        sum(predictions)::bigint as predictions,
        sum(hits)::bigint as hits,
        sum(hit_depths)::bigint as hit_depths,
        sum(hit_reciprocal_depths) as hit_reciprocal_depths,
        sum(reciprocal_ranks) as reciprocal_ranks,
        sum(loss) as loss,
        sum(bytes)::bigint as bytes,
        sum(ratios) as ratios,
        sum(weights) as weights
    from query_table(sums)
    group by all
)

select
    columns('^(run|other_run|language|file_id|stratum)$'),
    scope,
    sum(predictions)::bigint as predictions,
    top1(sum(hits), sum(predictions)) as top1,
    mrr(sum(hit_reciprocal_depths), sum(hits)) as mrr,
    inverse_mean_depth(sum(hit_depths), sum(hits)) as inverse_mean_depth,
    rank_mrr(sum(reciprocal_ranks), sum(predictions)) as rank_mrr,
    sum(loss) as loss,
    sum(bytes)::bigint as bytes,
    null_ratio(sum(ratios), sum(predictions)) as null_ratio,
    null_weight(sum(weights), sum(predictions)) as null_weight,
    sum(hits)::bigint as hits,
    sum(hit_depths)::bigint as hit_depths
from tiers
join scopes on tier >= lowest_tier
group by all;

-- The metrics that two runs are compared on, for a row of `file_metrics_of`. Over any set of
-- files, a metric is sum(total) / sum(weight).
create or replace macro compared_metrics() as
    ['top1', 'mrr', 'inverse_mean_depth', 'rank_mrr', 'bits_per_byte', 'null_ratio', 'null_weight'];
create or replace macro metric_totals(file) as [
    file.top1, file.mrr, file.inverse_mean_depth, file.rank_mrr, bits(file.loss),
    file.null_ratio, file.null_weight
];
create or replace macro metric_weights(file) as [1, 1, 1, 1, file.bytes, 1, 1];
-- With both of those multiplied by this, a metric is pooled over targets, and no mean over files.
create or replace macro pooling_factors(file) as [
    file.predictions, file.hits, file.hit_depths, file.predictions, 1,
    file.predictions, file.predictions
];

create or replace macro is_share(metric) as metric <> 'bits_per_byte';
