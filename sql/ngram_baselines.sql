-- One row per run, language and n-gram baseline: its settings.
--
-- baseline: Its `--name`; by default like `kneser-ney-5`.
-- ngram_order: The n of the n-grams.
-- k: For `add-k`.
-- k_given: `--k` set it. Otherwise it was tuned on the held-out files.
-- weights: For `interpolation` and `cache`, from order 1 up. Each order takes its weight of the
--     mass that the higher orders left.
-- training_tokens: How many tokens were counted.
from stored_ngram_baselines
