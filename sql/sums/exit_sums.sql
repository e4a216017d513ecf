-- One row per file, tier and patience: as if it stopped once that many layers in a row agree.
select
    run,
    language,
    file_id,
    tier,
    patience,
    count(*) as predictions,
    sum((layer_ids[exit] = target_id)::int) as hits,
    sum(exit) as layers_used
from (
    select *, exit_layer(agreements, patience) as exit
    from (
        select
            run,
            language,
            file_id,
            token_tier(target) as tier,
            layer_ids,
            target_id,
            agreements(layer_ids) as agreements,
            generate_subscripts(layer_ids, 1) as patience
        from query_table(source)
    )
)
group by all
