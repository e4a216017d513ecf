-- One row per run, language and order from 1 to 5: code drawn from the unsmoothed n-gram counts
-- with the run's seed.
--
-- text: The generated code.
from stored_ngram_samples
