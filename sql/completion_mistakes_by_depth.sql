-- One row per run, language, unit and depth: how early the model settled on the first wrong token
-- of a completion.
--
-- depth: The first layer from which every layer predicts that token.
-- mistakes: How many completions first go wrong at that depth.
-- share: Of all that go wrong.
-- share_low: The 95% interval, with the repository or file as the unit.
-- unit: `line`, `statement` or `block`.
with mistakes as (
    select *, wrong_depth as category from clustered_completions where wrong_depth is not null
)

select * exclude (mean_depth) rename (category as depth) from shares_of_mistakes('mistakes')
