-- One row per run, language and tenth of the probability scale that holds a prediction.
-- It is `calibration_by_scope` for all targets.
-- Other columns are as in `calibration_by_scope`.
select * exclude (scope) from calibration_by_scope where scope = 'all'
