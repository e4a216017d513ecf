-- One row per ordered pair of runs, shared file, scope and metric: both sides of
-- `shared_file_metrics`. A depth metric needs a right prediction in both runs.
--
-- difference: `run`'s value minus `other_run`'s.
select
    own.*,
    other.total as other_total,
    other.weight as other_weight,
    own.total / own.weight as value,
    other.total / other.weight as other_value,
    value - other_value as difference
from shared_file_metrics as own
join shared_file_metrics as other
    on own.run = other.other_run
    and own.other_run = other.run
    and own.language = other.language
    and own.file_id = other.file_id
    and own.scope = other.scope
    and own.metric = other.metric
