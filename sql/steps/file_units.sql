-- One row per scored file.
--
-- unit: What intervals treat as independent: the repository where known, else the file.
select run, language, file_id, coalesce(repository, file_id) as unit
from stored_scored_files
