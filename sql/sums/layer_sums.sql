-- One row per file, tier and layer: how often that layer's guess is the target.
select run, language, file_id, tier, layer, count(*) as predictions, sum(is_hit::int) as hits
from (
    select
        run,
        language,
        file_id,
        token_tier(target) as tier,
        generate_subscripts(layer_ids, 1) as layer,
        unnest(layer_ids) = target_id as is_hit
    from query_table(source)
)
group by all
