-- One row per ordered pair of runs, shared file and scope: `run`'s row of `file_accuracy`, on the
-- targets that `shared_files` gives.
--
-- same_tokenizer: Otherwise only `bits_per_byte` in scope `all` can be compared.
-- loss: The summed negative log-probability of the targets, in nats.
-- bytes: The summed length of the targets.
with overlapping_targets as not materialized (
    select stored_predictions.*, other_run
    from stored_predictions
    join shared_files using (run, language, file_id)
    where same_tokenizer and not same_slice and position - first_position between 0 and targets - 1
),

overlapping_sums as not materialized (from file_sums_of('overlapping_targets'))

select run, other_run, whole.* exclude (run), unit, same_tokenizer
from file_metrics_of('file_sums') as whole
join shared_files using (run, language, file_id)
where same_slice or (not same_tokenizer and scope = 'all')

union all by name

select overlapping.*, unit, same_tokenizer
from file_metrics_of('overlapping_sums') as overlapping
join shared_files using (run, other_run, language, file_id)
