-- One row per scored file and scope: the terms that `accuracy` averages.
--
-- unit: What intervals treat as independent: the repository where known, else the file.
-- loss: The summed negative log-probability of the targets, in nats.
-- bytes: The summed length of the targets.
-- null_ratio: The mean of the targets' `deep_null_ratio`.
-- null_weight: The mean of their `deep_null_weight`.
-- top1: The share of right predictions.
-- mrr: The mean of 1/depth over right predictions. NULL if there is none.
-- inverse_mean_depth: 1 over their mean depth.
-- rank_mrr: The mean of 1/target_rank over all targets.
select metrics.* exclude (null_ratio, null_weight, hits, hit_depths), unit, null_ratio, null_weight
from file_metrics_of('file_sums') as metrics
join file_units using (run, language, file_id)
