-- One row per run, language and layer: the thesis's Figure 6.
--
-- null_ratio: The mean over all heads: per file, then over files.
-- sampled_null_ratio: The mean over all predictions of their one sampled head, as in the thesis.
-- null_weight: The predicting row's attention on the first token, as a mean over all heads.
select
    run,
    language,
    layer,
    avg(null_ratio) as null_ratio,
    sum(sampled * sampled_null_ratio::double) / sum(sampled) as sampled_null_ratio,
    avg(null_weight) as null_weight
from stored_heads
group by run, language, layer
