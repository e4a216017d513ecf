-- One row per run, language and n-gram baseline, over all targets of the files that it covers.
-- Other columns are as in `ngram_comparison_by_scope`.
select * exclude (model_top1, model_perplexity, model_bits_per_byte, lead, lead_low, lead_high)
from ngram_comparison
