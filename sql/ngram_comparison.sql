-- One row per run, language and n-gram baseline: `ngram_accuracy`, beside the transformer on
-- the same targets.
--
-- model_top1: The transformer's, on the files that the baseline covers.
-- lead: model_top1 - top1.
-- lead_low: The 95% interval of that paired difference, with the repository or file as the unit.
with units as (
    select
        run,
        language,
        baseline,
        count(*) as files,
        sum(model.top1) as top1_sum,
        sum(model.top1 - top1(hits, ngram.predictions)) as lead_sum,
        sum(model.predictions) as predictions,
        sum(model.loss) as loss,
        sum(model.bytes) as bytes
    from stored_ngram_files as ngram
    join file_accuracy as model using (run, language, file_id)
    where scope = 'all'
    group by run, language, baseline, unit
),

paired as (
    select
        run,
        language,
        baseline,
        sum(top1_sum) / sum(files) as model_top1,
        perplexity(sum(loss), sum(predictions)) as model_perplexity,
        bits_per_byte(sum(loss), sum(bytes)) as model_bits_per_byte,
        sum(lead_sum) / sum(files) as lead,
        lead - margin(lead_sum, files) as lead_low,
        lead + margin(lead_sum, files) as lead_high
    from units
    group by run, language, baseline
)

from ngram_accuracy
join paired using (run, language, baseline)
