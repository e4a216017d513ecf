-- One row per file of the source that the latest draw left out, with the reason. Paths that the
-- n-gram models have read are in `files` instead.
--
-- reason: In words, which may name another file or an error.
-- cause: The reason without such details, to group by.
select
    run,
    language,
    path,
    reason,
    if(starts_with(reason, 'duplicate of '), 'duplicate', split_part(reason, ':', 1)) as cause
from stored_skipped_files
join latest_draws using (run, language, draw_id)
left join stored_training_files using (run, language, path)
where file_id is null
