-- One row per run, language, kind and top-10 token: the thesis's Appendix B. Tokens that are
-- among both the best and the worst are left out.
--
-- n: The token's depth-1 predictions of that kind. Each gives one sampled head per layer.
-- mean: The mean of the deep layers' null ratios, each a mean over those heads.
-- sd: Their sample standard deviation. It is inflated by sampling noise where `n` is small.
-- sd_of_3: What `sd` would be from 3 of the predictions, as in the thesis. See `null_spread`.
-- rank: As in `token_rankings`.
-- category: The most frequent one among those predictions.
select
    run,
    language,
    kind,
    rank,
    token,
    category,
    n,
    avg(null_ratio) as mean,
    stddev_samp(null_ratio) as sd,
    subsample_sd(3, n, var_samp(null_ratio), avg(own_variance)) as sd_of_3
from top_token_null_ratios
group by run, language, kind, rank, token, category, n
