-- One row per run, language, unit and syntax class: where completions first go wrong.
--
-- syntax: The class of the file's token at the first place where the model wrote another.
-- mistakes: How many completions first go wrong at such a token.
-- share: Of all that go wrong.
-- share_low: The 95% interval, with the repository or file as the unit.
-- mean_depth: The mean depth of the wrong token.
-- unit: `line`, `statement` or `block`.
with mistakes as (
    select *, wrong_syntax as category from clustered_completions where wrong_depth is not null
)

select * rename (category as syntax) from shares_of_mistakes('mistakes')
