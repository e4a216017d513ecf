-- One row per run, language and n-gram baseline, over all targets of the files that it covers.
--
-- files: The files that the baseline has scored.
-- files_scored: The files that the transformer has scored. If it is more, repeat `ngram fit`.
-- top1: The share of right predictions: per file, then the mean over files.
-- top1_low: The 95% interval, with the repository or file as the unit. NULL for a single unit.
-- perplexity: Pooled over targets. Infinite if `mle` met an unseen n-gram; NULL for
--     `stupid-backoff`.
-- bits_per_byte: Pooled over targets.
with units as (
    select
        run,
        language,
        baseline,
        count(*) as files,
        sum(ngram.predictions) as predictions,
        sum(top1(hits, ngram.predictions)) as top1_sum,
        sum(loss) as loss,
        sum(bytes) as bytes
    from stored_ngram_files as ngram
    join file_units using (run, language, file_id)
    group by run, language, baseline, unit
),

totals as (
    select
        run,
        language,
        baseline,
        sum(files)::bigint as files,
        sum(predictions)::bigint as predictions,
        sum(top1_sum) / sum(files) as top1,
        as_share(top1 - margin(top1_sum, units.files)) as top1_low,
        as_share(top1 + margin(top1_sum, units.files)) as top1_high,
        perplexity(sum(loss), sum(predictions)) as perplexity,
        bits_per_byte(sum(loss), sum(bytes)) as bits_per_byte
    from units
    group by run, language, baseline
)

select totals.*, smoothing, ngram_order, files_scored
from totals
join ngram_baselines using (run, language, baseline)
join run_languages using (run, language)
