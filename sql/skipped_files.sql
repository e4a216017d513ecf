-- One row per file of the source that the latest draw left out, with the reason. Paths that the
-- n-gram models have read are in `files` instead.
select run, language, path, reason
from stored_skipped_files
join latest_draws using (run, language, draw_id)
left join stored_training_files using (run, language, path)
where file_id is null
