-- One row per run, language and scope: the thesis's Table 2.
--
-- top1: The share of right predictions: per file, then the mean over files.
-- top1_low: The 95% interval, with the repository or file as the unit. NULL for a single unit.
-- mrr: The mean of 1/depth over right predictions (thesis equation 3), per file, then over files.
-- inverse_mean_depth: 1 / the mean depth of right predictions, per file, then over files.
-- rank_mrr: The mean of 1/target_rank, per file, then over files.
-- perplexity: Pooled over targets.
-- bits_per_byte: Pooled over targets. Unlike perplexity, it compares across tokenizers.
from means_over_files('file_accuracy')
