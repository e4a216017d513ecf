-- One row per run, language, example and rank: what a Kneser-Ney 5-gram model expects next, at
-- seeded places in the held-out files.
--
-- prompt: The code just before the place.
-- target: The token that came next.
-- token: The suggestion.
-- example: The number of the place in a held-out file.
-- rank: Of the suggestion, from 1.
-- probability: What the n-gram model gives the suggestion.
-- correct: Whether the suggestion is the token that came.
select
    suggestions.run,
    language,
    example,
    prompt,
    targets.token as target,
    rank,
    suggested.token,
    probability,
    suggestions.token_id = target_id as correct
from stored_ngram_suggestions as suggestions
-- Left joins, so that the planner cannot pair the vocabulary with itself first.
left join stored_tokens as suggested using (run, token_id)
left join stored_tokens as targets on targets.run = suggestions.run and targets.token_id = target_id
