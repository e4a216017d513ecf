-- One row per run, language, tag and scope: `accuracy` over the files that have the tag. A file
-- with several tags counts under each.
-- Other columns are as in `accuracy`.
with tagged_files as (
    select run, language, tag, file_accuracy.* exclude (run, language)
    from file_accuracy
    join file_tags using (run, language, file_id)
)

from means_over_files('tagged_files')
