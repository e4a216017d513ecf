-- One row per trial of a sweep, scope and syntax class: the paired change from the intact model, on
-- the same windows. Figures are pooled over targets, and intervals have the repository or file as
-- their unit.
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
-- units: How many repositories or files the intervals rest on.
-- predictions: How many targets there are.
-- intact_top1: The intact model's share of right predictions.
-- top1_change: The trial's share, less that one.
-- top1_change_low: The lower end of its 95% interval.
-- top1_change_high: The upper end.
-- intact_bits_per_byte: The intact model's loss.
-- bits_per_byte_change: The trial's loss, less that one.
-- bits_per_byte_change_low: The lower end of its 95% interval.
-- bits_per_byte_change_high: The upper end.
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
    syntax,
    count(*) as units,
    sum(targets)::bigint as predictions,
    top1(sum(intact_hits), sum(targets)) as intact_top1,
    estimate(gained_hits, targets, files).mean as top1_change,
    as_change(estimate(gained_hits, targets, files).low) as top1_change_low,
    as_change(estimate(gained_hits, targets, files).high) as top1_change_high,
    sum(intact_bits) / sum(bytes) as intact_bits_per_byte,
    estimate(added_bits, bytes, files).mean as bits_per_byte_change,
    estimate(added_bits, bytes, files).low as bits_per_byte_change_low,
    estimate(added_bits, bytes, files).high as bits_per_byte_change_high
from trial_units
group by run, language, fill, mean_source, mean_id, chosen_by, share, seed, heads, scope, syntax
