-- One row per file of the source that the latest draw left out, with the reason.
with latest as (
    select run, language, max(draw) as draw from stored_draws group by run, language
)

select run, language, path, reason
from stored_skipped_files
semi join latest using (run, language, draw)
