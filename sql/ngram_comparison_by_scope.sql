-- One row per run, language, scope and n-gram baseline: the baseline beside the transformer, on the
-- files that it covers. A baseline that was stored in format 1 has only the scope `all` until the
-- next `depthlens ngram fit`, and `non_excluded` is there only for the default excluded characters.
--
-- files: The files that the baseline has scored.
-- files_scored: The files that the transformer has scored. If it is more, repeat `ngram fit`.
-- top1: The baseline's share of right predictions: per file, then the mean over files.
-- perplexity: The baseline's, pooled over targets. Infinite if `mle` met an unseen n-gram; NULL for
--     `stupid-backoff`.
-- bits_per_byte: The baseline's, pooled over targets.
-- model_top1: The transformer's Top-1 on the same targets.
-- model_perplexity: Its perplexity.
-- model_bits_per_byte: Its bits per byte.
-- lead: model_top1 - top1, paired by file.
with file_scores as (
    select
        run,
        language,
        scope,
        baseline,
        unit,
        model.predictions,
        model.bytes,
        model.top1 as model_top1,
        model.loss as model_loss,
        if(scope = 'all', ngram.hits, list_sum(tier_hits[lowest_tier + 1:])) as hits,
        if(scope = 'all', ngram.loss, list_sum(tier_losses[lowest_tier + 1:])) as loss
    from stored_ngram_files as ngram
    join file_accuracy as model using (run, language, file_id)
    join scopes using (scope)
    where lowest_tier < 2 or excluded_characters() = default_excluded_characters()
),

units as (
    select
        run,
        language,
        scope,
        baseline,
        count(*) as unit_files,
        sum(predictions) as targets,
        sum(bytes) as bytes,
        sum(top1(hits, predictions)) as top1_sum,
        sum(model_top1) as model_sum,
        sum(loss) as loss,
        sum(model_loss) as model_loss
    from file_scores
    where hits is not null
    group by run, language, scope, baseline, unit
),

totals as (
    select
        run,
        language,
        scope,
        baseline,
        count(*) as units,
        sum(unit_files)::bigint as files,
        sum(targets)::bigint as predictions,
        sum(top1_sum) / sum(unit_files) as top1,
        as_share(top1 - margin(top1_sum, unit_files, unit_files)) as top1_low,
        as_share(top1 + margin(top1_sum, unit_files, unit_files)) as top1_high,
        perplexity(sum(loss), sum(targets)) as perplexity,
        bits_per_byte(sum(loss), sum(bytes)) as bits_per_byte,
        sum(model_sum) / sum(unit_files) as model_top1,
        perplexity(sum(model_loss), sum(targets)) as model_perplexity,
        bits_per_byte(sum(model_loss), sum(bytes)) as model_bits_per_byte,
        model_top1 - top1 as lead,
        as_change(lead - margin(model_sum - top1_sum, unit_files, unit_files)) as lead_low,
        as_change(lead + margin(model_sum - top1_sum, unit_files, unit_files)) as lead_high
    from units
    group by run, language, scope, baseline
)

select totals.*, smoothing, ngram_order, files_scored
from totals
join ngram_baselines using (run, language, baseline)
join run_languages using (run, language)
