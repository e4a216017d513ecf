-- One row per run, language, correctness and depth: the thesis's Figure 5.
-- It is `depth_histogram_by_scope` for all targets.
-- Other columns are as in `depth_histogram_by_scope`.
select * exclude (scope) from depth_histogram_by_scope where scope = 'all'
