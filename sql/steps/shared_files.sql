-- One row per ordered pair of runs and file that both have scored.
--
-- unit: What intervals treat as independent: the repository where either run knows it, else the
--     file.
-- first_position: The first of `run`'s targets that comparisons use. With the same tokenizer they
--     use the targets that both runs have. With different ones each run keeps its own slice, which
--     is other text of the same file.
-- targets: How many they use. 0 where the two slices do not meet.
-- same_slice: The two runs have exactly the same targets in this file.
with slices as not materialized (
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
)

select
    own.run,
    other.run as other_run,
    own.language,
    own.file_id,
    coalesce(least(own.repository, other.repository), own.file_id) as unit,
    own.tokenizer_fingerprint = other.tokenizer_fingerprint as same_tokenizer,
    if(same_tokenizer, greatest(own.start, other.start), own.start) as first_position,
    greatest(0, if(same_tokenizer, least(own.stop, other.stop), own.stop) - first_position)
        as targets,
    same_tokenizer and own.start = other.start and own.stop = other.stop as same_slice
from slices as own
join slices as other
    on own.language = other.language and own.file_id = other.file_id and own.run <> other.run
