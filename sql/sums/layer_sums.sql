-- One row per file, tier and layer: how often that layer's guess is the target.
-- Many predictions hit in the same layers, and are counted together first.
with courses as (
    select
        run,
        language,
        file_id,
        token_tier(target) as tier,
        [guess = target_id for guess in layer_ids] as is_hit,
        count(*) as cases
    from query_table(source)
    group by all
)

select run, language, file_id, tier, layer, sum(cases) as predictions, sum(cases * hit::int) as hits
from (select *, generate_subscripts(is_hit, 1) as layer, unnest(is_hit) as hit from courses)
group by all
