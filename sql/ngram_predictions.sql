-- One row per n-gram baseline and target. It joins `predictions` on run, language, file_id and
-- position.
--
-- predicted_id: The argmax over the whole vocabulary, with ties to the lowest id.
-- target_logprob: The natural log-probability of the true token: -infinity for an n-gram that
--     `mle` never saw, and NULL for `stupid-backoff`, whose scores are not probabilities.
from stored_ngram_predictions
