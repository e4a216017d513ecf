-- One row per run, language, measure of null attention and outcome: Pearson's r over predictions.
-- It is `null_correlations_by_scope` for all targets.
-- Other columns are as in `null_correlations_by_scope`.
select * exclude (scope) from null_correlations_by_scope where scope = 'all'
