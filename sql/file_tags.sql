-- One row per scored file and tag: those of `--tag NAME=GLOB`, and those of a table's tag column.
from tags_of(stored_drawn_files, stored_tag_patterns)
semi join stored_scored_files using (run, language, file_id)
