-- One row per run, language, n-gram baseline, unit and scope: `completion_accuracy` for the
-- baseline, beside the transformer on the same units.
--
-- scope: As in `completion_accuracy`.
-- completions: How many both have written.
-- exact: The share of the baseline's that match the true text.
-- exact_low: The 95% interval, with the repository or file as the unit, as are the others.
-- edit_similarity: The baseline's mean.
-- reached_limit: The share of the baseline's that were cut off at the token limit.
-- model_exact: The transformer's.
-- model_edit_similarity: The transformer's.
-- exact_lead: model_exact - exact.
-- exact_lead_low: The interval of that paired difference.
-- edit_similarity_lead: model_edit_similarity - edit_similarity.
-- unit: `line`, `statement` or `block`.
with sums as (
    select
        run,
        language,
        baseline,
        ngram.unit,
        file_units.unit as cluster,
        file_id,
        unnest(completion_scopes(only_punctuation)) as scope,
        count(*) as written,
        count(*) filter (exact) as matches,
        sum(edit_similarity) as similarities,
        count(*) filter (reached_limit) as cut_off,
        count(*) filter (model_exact) as model_matches,
        sum(model_edit_similarity) as model_similarities
    from ngram_completions as ngram
    join file_units using (run, language, file_id)
    group by run, language, baseline, ngram.unit, cluster, file_id, only_punctuation
),

clusters as (
    select
        run,
        language,
        baseline,
        unit,
        scope,
        count(distinct file_id) as files,
        sum(columns('written|matches|similarities|cut_off'))
    from sums
    group by run, language, baseline, unit, scope, cluster
)

select
    run,
    language,
    baseline,
    unit,
    scope,
    sum(written)::bigint as completions,
    unnest(completion_scores(matches, similarities, cut_off, written, files)),
    sum(model_matches) / sum(written) as model_exact,
    sum(model_similarities) / sum(written) as model_edit_similarity,
    estimate(model_matches - matches, written, files).mean as exact_lead,
    as_change(estimate(model_matches - matches, written, files).low) as exact_lead_low,
    as_change(estimate(model_matches - matches, written, files).high) as exact_lead_high,
    estimate(model_similarities - similarities, written, files).mean as edit_similarity_lead,
    as_change(estimate(model_similarities - similarities, written, files).low)
        as edit_similarity_lead_low,
    as_change(estimate(model_similarities - similarities, written, files).high)
        as edit_similarity_lead_high
from clusters
group by run, language, baseline, unit, scope
