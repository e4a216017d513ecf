-- One row per run and tag that it was given, whether or not any file has that tag.
select run, tag from stored_tag_patterns

union

select run, unnest(tags) from stored_drawn_files
