-- One row per run and language: the draw that went furthest. Earlier ones are contained in it.
--
-- files_wanted: The `--files` that it was made for, or 0 if the source had no usable file.
-- draw_id: What its rows in other tables carry.
-- source_revision: The source's commit, where it has one.
select run, language, label, source, source_revision, files_wanted, draw_id
from stored_draws
qualify row_number() over (
    partition by run, language order by files_wanted desc, draw desc, drawn_at desc, draw_id
) = 1
