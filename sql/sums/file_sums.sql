-- One row per file, tier and syntax class: the terms of every metric and correlation.
-- Where the rows have an `other_run`, each pair of runs is summed apart.
select
    columns('^(run|other_run|language|file_id)$'),
    token_tier(target) as tier,
    syntax,
    count(*) as predictions,
    sum(hit) as hits,
    sum(hit * depth) as hit_depths,
    sum(hit / depth) as hit_reciprocal_depths,
    sum(1 / target_rank) as reciprocal_ranks,
    -sum(target_logprob) as loss,
    sum(target_bytes) as bytes,
    sum(depth) as depths,
    sum(depth::int * depth) as squared_depths,
    sum(chance) as probabilities,
    sum(chance * chance) as squared_probabilities,
    sum(ratio) as ratios,
    sum(ratio * ratio) as ratio_squares,
    sum(ratio * depth) as ratio_by_depth,
    sum(ratio * chance) as ratio_by_probability,
    sum(ratio * hit) as ratio_by_hit,
    sum(weight) as weights,
    sum(weight * weight) as weight_squares,
    sum(weight * depth) as weight_by_depth,
    sum(weight * chance) as weight_by_probability,
    sum(weight * hit) as weight_by_hit,
    sum(own_variance(null_rows, context_length)) as own_variances
from (
    select
        *,
        correct::int as hit,
        probability::double as chance,
        deep_null_ratio::double as ratio,
        deep_null_weight::double as weight
    from query_table(source)
)
group by all
