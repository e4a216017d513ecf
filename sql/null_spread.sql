-- One row per run, language, kind and sample size: the SD of null ratios over the deep layers
-- when each layer's ratio is the mean of that many sampled heads. The thesis sets 3 heads for
-- its best and worst tokens against 60 for arbitrary predictions, and noise alone separates those.
--
-- kind: `best` or `worst` for the predictions of `top_token_null_ratios`, `arbitrary` for all.
-- n: How many predictions there are to sample from.
-- sd: The root mean square over every possible sample. NULL if `n` is too small.
-- sample_size: How many heads are sampled in each layer: 3 or 60.
with top_layers as (
    select
        run,
        language,
        kind,
        sum(n)::bigint as predictions,
        weighted_avg(null_ratio, n) as null_ratio,
        weighted_avg(own_variance, n) as own_variance
    from top_token_null_ratios
    group by run, language, kind, layer
),

arbitrary as (
    select
        run,
        language,
        sum(predictions)::bigint as n,
        sum(own_variances) / sum(predictions) as own_variance
    from stored_file_sums
    group by run, language
),

kinds as (
    select
        run,
        language,
        kind,
        predictions as n,
        var_samp(null_ratio) as variance,
        avg(own_variance) as own_variance
    from top_layers
    group by run, language, kind, predictions

    union all

    select run, language, 'arbitrary', n, sampled_sd ^ 2, own_variance
    from arbitrary
    join null_attention_by_language using (run, language)
)

select
    run,
    language,
    kind,
    sample_size,
    n,
    subsample_sd(sample_size, n, variance, own_variance) as sd
from kinds
cross join (values (3), (60)) as sizes (sample_size)
