-- One row per scored file and tag: those of `--tag NAME=GLOB`, and those of a table's tag column.
select run, language, file_id, tag
from tags_of('stored_drawn_files', 'stored_tag_patterns')
join file_units using (run, language, file_id)
