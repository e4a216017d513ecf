-- One row per file of the source that the latest draw left out, with the reason. Paths that the
-- n-gram models have read are in `files` instead.
with latest as (
    select run, language, max(draw) as draw from stored_draws group by run, language
)

select run, language, path, reason
from stored_skipped_files
semi join latest using (run, language, draw)
anti join stored_training_files using (run, language, path)
