-- One row per file that `depthlens heads` has read, layer and head: the head's strongest attention
-- in that file, position 0 aside.
--
-- run: The run's name.
-- language: The language of the files.
-- file_id: As in `files`.
-- layer: From 1.
-- head: From 0.
-- from_position: Of the token that attends, as in `file_tokens`.
-- to_position: Of the token that it attends to.
-- weight: The share of its attention that goes there.
select
    run,
    language,
    file_id,
    layer,
    head,
    link_from as from_position,
    link_to as to_position,
    link_weight as weight
from stored_role_sums
join file_units using (run, language, file_id)
where link_weight > 0
