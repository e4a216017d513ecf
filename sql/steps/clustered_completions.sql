-- `completions`, with what their intervals need.
-- Other columns are as in `completions`.
--
-- cluster: What intervals treat as independent: the repository where known, else the file.
select completions.*, file_units.unit as cluster
from completions
join file_units using (run, language, file_id)
