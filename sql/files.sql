-- One row per file used: scored (`test`), or read by the n-gram models (`train`, `heldout`).
--
-- file_id: A hash of the cleaned text, the same in every run.
-- content: The text without comments and docstrings.
-- token_ids: The whole file. Positions are 0-based and DuckDB's lists 1-based, so a target is
--     `token_ids[position + 1]`.
-- repository: The file's repository, where the source names one.
-- split: `test`, `train` or `heldout`.
select run, language, file_id, path, repository, 'test' as split, content, token_ids
from stored_drawn_files
join file_units using (run, language, file_id)

union all

select run, language, file_id, path, repository, split, content, token_ids
from stored_training_files
left join file_units using (run, language, file_id)
where unit is null
