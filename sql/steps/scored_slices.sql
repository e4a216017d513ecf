-- One row per scored file: where its targets lie.
--
-- run: The run's name.
-- language: The file's language.
-- file_id: A hash of the cleaned text.
-- repository: Where the source names one.
-- tokenizer_fingerprint: Positions mean the same only where this is equal.
-- start: The position of the first target.
-- stop: The position after the last.
select
    run,
    language,
    file_id,
    repository,
    tokenizer_fingerprint,
    slice_start + min_context as start,
    slice_start + min_context + targets as stop
from stored_drawn_files
join file_units using (run, language, file_id)
join stored_runs using (run)
