-- One row per token of a file, whether or not it was a target.
--
-- position: From 0, as in `predictions`.
with positions as (
    select
        run,
        language,
        file_id,
        generate_subscripts(token_ids, 1) - 1 as position,
        unnest(token_ids) as token_id
    from files
)

select run, language, file_id, position, token_id, token, bytes
from positions
join tokens using (run, token_id)
