-- One row per run, language, deep layer and token among the ten best or ten worst. Tokens that are
-- in both lists are left out.
--
-- n: The token's depth-1 predictions of that kind.
-- null_ratio: The mean of their sampled heads in this layer.
-- own_variance: The mean variance over the deep layers within one of those predictions.
with listed as (
    select run, language, kind, rank, token, category
    from token_hits
    where rank <= 10
    qualify count(*) over (partition by run, language, token) = 1
),

early as (
    select
        run,
        language,
        if(correct, 'best', 'worst') as kind,
        trimmed(target) as token,
        context_length,
        null_rows
    from predictions
    where depth = 1
),

heads as (
    select
        listed.*,
        len(null_rows) as layers,
        generate_subscripts(null_rows, 1) as layer,
        unnest(null_rows) / context_length as null_ratio,
        list_var_samp(deep_entries(null_rows)) / context_length / context_length as own_variance
    from listed
    join early using (run, language, kind, token)
)

select
    run,
    language,
    kind,
    rank,
    token,
    category,
    layer,
    count(*) as n,
    avg(null_ratio) as null_ratio,
    avg(own_variance) as own_variance
from heads
where is_deep(layer, layers)
group by run, language, kind, rank, token, category, layer
