-- One row per run, language and n-gram baseline, beside the transformer on the same targets. It is
-- `ngram_comparison_by_scope` for all targets.
-- Other columns are as in `ngram_comparison_by_scope`.
select
    run, language, baseline, files, predictions, top1, top1_low, top1_high, perplexity,
    bits_per_byte, smoothing, ngram_order, files_scored,
    model_top1, model_perplexity, model_bits_per_byte, lead, lead_low, lead_high
from ngram_comparison_by_scope
where scope = 'all'
