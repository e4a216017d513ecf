-- One row per run, language and syntax class of the target.
-- It is `syntax_accuracy_by_scope` for all targets.
-- Other columns are as in `syntax_accuracy_by_scope`.
select * exclude (scope) from syntax_accuracy_by_scope where scope = 'all'
