-- One row per run, language, kind and target token: the thesis's Table 3. It is `token_tallies` for
-- the predictions of depth 1.
-- Other columns are as in `token_tallies`.
select * exclude (depths, ties) from token_tallies where depths = 'first'
