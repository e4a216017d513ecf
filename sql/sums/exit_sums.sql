-- One row per file, tier and patience: as if it stopped once that many layers in a row agree.
-- Many predictions agree and hit in the same layers, and are counted together first.
with courses as (
    select
        run,
        language,
        file_id,
        token_tier(target) as tier,
        agreements(layer_ids) as agreements,
        [guess = target_id for guess in layer_ids] as is_hit,
        count(*) as cases
    from query_table(source)
    group by all
)

select
    run,
    language,
    file_id,
    tier,
    patience,
    sum(cases) as predictions,
    sum(cases * is_hit[exit]::int) as hits,
    sum(cases * exit) as layers_used
from (
    select *, exit_layer(agreements, patience) as exit
    from (select *, generate_subscripts(is_hit, 1) as patience from courses)
)
group by all
