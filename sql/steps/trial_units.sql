-- One row per trial of a sweep, scope, syntax class and unit: sums over its targets.
--
-- run: The run's name.
-- language: The language of the files.
-- fill: What took the heads' place: `mean` or `zero`.
-- mean_source: The code that the means were taken over.
-- mean_id: A digest of those tokens. Rows with the same one used the same means.
-- chosen_by: `null_ratio` (highest first), `output_norm` (smallest first), `random` or `each_head`.
-- share: Of all heads, before it is rounded to whole heads. NULL for `each_head`.
-- seed: Of a random order.
-- heads: Those that were switched off, as `--heads` takes them.
-- scope: Which targets count. `non_excluded` is there only for the default excluded characters.
-- syntax: The targets' class, or `all`.
-- unit: As in `file_units`.
-- targets: How many there are.
-- bytes: Their summed length.
-- intact_hits: How many the intact model gets right.
-- intact_bits: Its summed loss, in bits.
-- gained_hits: The trial's hits, less the intact model's.
-- added_bits: The trial's loss, less the intact model's.
select
    run,
    language,
    fill,
    mean_source,
    mean_id,
    chosen_by,
    share,
    seed,
    heads,
    scope,
    class as syntax,
    unit,
    count(distinct file_id) as files,
    sum(predictions)::double as targets,
    sum(bytes)::double as bytes,
    sum(intact_hits)::double as intact_hits,
    bits(sum(intact_loss)) as intact_bits,
    sum(hits - intact_hits)::double as gained_hits,
    bits(sum(loss - intact_loss)) as added_bits
from (select *, unnest(['all', syntax]) as class from stored_trial_sums)
join file_units using (run, language, file_id)
join scopes on tier >= lowest_tier
where is_stored_scope(scope)
group by all
