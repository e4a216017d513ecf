-- One row per run and language: the summary beside the thesis's Figure 6.
--
-- first_layer: The first of the deep layers, L/2 to L.
-- mean: The mean of the deep layers' null ratios, over all heads.
-- sd: Their sample standard deviation.
-- sampled_mean: The same from one sampled head per layer and prediction.
-- last_layer: The model's last layer.
-- sampled_sd: The SD from those sampled heads.
select
    run,
    language,
    min(layer) as first_layer,
    max(layer) as last_layer,
    avg(null_ratio) as mean,
    stddev_samp(null_ratio) as sd,
    avg(sampled_null_ratio) as sampled_mean,
    stddev_samp(sampled_null_ratio) as sampled_sd
from null_attention_by_layer
join stored_runs using (run)
where is_deep(layer, layers)
group by run, language
