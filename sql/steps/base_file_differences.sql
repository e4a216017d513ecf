-- As `file_differences`, for each of `compared_runs` against its base, on the targets that
-- `matched_files` gives.
--
-- run: The run's name.
-- base: The run that it is compared with.
-- language: The file's language.
-- file_id: A hash of the cleaned text.
-- scope: Which targets count.
-- predictions: How many of `run`'s targets are used.
-- metric: As in `series_metrics`.
-- total: The metric of any set of files is sum(total) / sum(weight).
-- weight: The targets' bytes for `bits_per_byte`, else 1.
-- unit: The repository where either run knows it, else the file.
-- base_total: `total` in the base.
-- base_weight: `weight` in the base.
-- value: The file's metric in `run`.
-- base_value: The same in the base.
-- difference: The first, less the second.
with matched as materialized (from matched_files),

both_sides as materialized (from shared_accuracy_of('matched', 'file_sums')),

run_sides as (
    select both_sides.*
    from both_sides
    join (select distinct run, base as other_run from compared_runs) using (run, other_run)
)

select * rename (
    other_run as base,
    other_total as base_total,
    other_weight as base_weight,
    other_value as base_value
)
from file_differences_of('run_sides', 'both_sides')
