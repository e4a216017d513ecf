-- One row per language, trimmed target, correctness and deep layer, over predictions of depth 1.
with early as (
    select
        run,
        language,
        trimmed(target) as token,
        correct,
        unnest(generate_series(first_deep_layer(len(null_rows)), len(null_rows))) as layer,
        unnest(deep_entries(null_rows)) / context_length as null_ratio,
        own_variance(null_rows, context_length) as own_variance
    from query_table(source)
    where depth = 1
)

select
    run,
    language,
    token,
    correct,
    layer,
    count(*) as predictions,
    sum(null_ratio) as null_ratios,
    sum(own_variance) as own_variances
from early
group by all
