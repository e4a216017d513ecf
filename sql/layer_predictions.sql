-- One row per target and layer: what the layer predicted, and its sampled head.
--
-- head: The layer's sampled head, from 0.
-- null_ratio: That head's null ratio.
-- null_weight: That head's null weight.
-- token: What the layer predicted.
with layers as (
    select
        run,
        language,
        file_id,
        position,
        generate_subscripts(layer_ids, 1) as layer,
        unnest(layer_ids) as token_id,
        unnest(null_heads) as head,
        unnest(null_rows) / context_length as null_ratio,
        unnest(null_weights) as null_weight
    from predictions
)

select run, language, file_id, position, layer, token_id, token, head, null_ratio, null_weight
from layers
join tokens using (run, token_id)
