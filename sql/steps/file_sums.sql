-- One row per scored file, tier and syntax class: sums over its targets. They are stored with the
-- predictions, and every metric is computed from them.
--
-- tier: As in `predictions`, for the current excluded characters.
-- predictions: How many targets there are.
-- hits: How many were predicted rightly.
-- hit_depths: The sum of the right predictions' depths.
-- hit_reciprocal_depths: The sum of their 1/depth.
-- reciprocal_ranks: The sum of 1/target_rank.
-- loss: The summed negative log-probability of the targets, in nats.
-- bytes: The summed length of the targets.
-- ratios: The sum of `deep_null_ratio`.
-- weights: The sum of `deep_null_weight`.
select
    run,
    language,
    file_id,
    tier::tinyint as tier,
    syntax,
    predictions::int as predictions,
    hits::int as hits,
    hit_depths::int as hit_depths,
    hit_reciprocal_depths,
    reciprocal_ranks,
    loss,
    bytes::int as bytes,
    ratios,
    weights
from current_sums('file_sums')
