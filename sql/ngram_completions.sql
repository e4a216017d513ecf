-- One row per n-gram baseline and row of `completions` that it has written too. The columns that
-- they share have the same meaning.
-- Other columns are as in `completions`.
--
-- model_exact: The transformer's `exact` for the same unit.
-- model_edit_similarity: Its `edit_similarity`.
select
    run,
    language,
    baseline,
    unit,
    file_id,
    position,
    context_length,
    expected,
    ngram.generated,
    ngram.generated_ids,
    ngram.exact,
    ngram.edit_similarity,
    ngram.reached_limit,
    token_limit,
    only_punctuation,
    model.exact as model_exact,
    model.edit_similarity as model_edit_similarity
from stored_ngram_completions as ngram
join completions as model
    using (run, language, unit, file_id, position, context_length, token_limit)
