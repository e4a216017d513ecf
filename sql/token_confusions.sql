-- One row per run, language, target token and the token predicted in its place at depth 1: what
-- lies behind the `worst` rows of `token_rankings`.
--
-- token: The target, trimmed as in `token_rankings`.
-- predicted: Exact, since a prediction can be wrong in its white space alone.
-- rank: By mistakes, ties by text.
-- share: Of the token's depth-1 mistakes.
-- mistakes: How often that token was predicted in its place.
with pairs as (
    select run, language, token, predicted, sum(mistakes)::bigint as mistakes
    from stored_confusion_sums
    group by run, language, token, predicted
)

select
    run,
    language,
    token,
    row_number() over (same_token order by mistakes desc, predicted) as rank,
    predicted,
    mistakes,
    mistakes / sum(mistakes) over same_token as share
from pairs
where token_tier(token) = 2
window same_token as (partition by run, language, token)
