-- One row per run, language and token of the n-gram training files.
--
-- rank: By occurrences, from 1, with ties to the lowest id.
-- share: Of all training tokens.
-- cumulative_share: That of this token and all more frequent ones.
-- occurrences: How often the token occurs in the training files.
select
    run,
    language,
    row_number() over ranking as rank,
    token_id,
    token,
    occurrences,
    occurrences / sum(occurrences) over (partition by run, language) as share,
    sum(occurrences) over ranking / sum(occurrences) over (partition by run, language)
        as cumulative_share
from stored_ngram_unigrams
join stored_tokens using (run, token_id)
window ranking as (
    partition by run, language order by occurrences desc, token_id rows unbounded preceding
)
