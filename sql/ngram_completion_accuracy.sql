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
        unnest(completion_scopes(only_punctuation)) as scope,
        count(*) as written,
        count(*) filter (exact) as matches,
        sum(edit_similarity) as similarities,
        count(*) filter (reached_limit) as cut_off,
        count(*) filter (model_exact) as model_matches,
        sum(model_edit_similarity) as model_similarities
    from ngram_completions as ngram
    join file_units using (run, language, file_id)
    group by run, language, baseline, ngram.unit, cluster, only_punctuation
),

clusters as (
    select
        run,
        language,
        baseline,
        unit,
        scope,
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
    sum(matches) / sum(written) as exact,
    as_share(exact - match_margin(matches, written)) as exact_low,
    as_share(exact + match_margin(matches, written)) as exact_high,
    sum(similarities) / sum(written) as edit_similarity,
    as_share(edit_similarity - margin(similarities, written)) as edit_similarity_low,
    as_share(edit_similarity + margin(similarities, written)) as edit_similarity_high,
    sum(cut_off) / sum(written) as reached_limit,
    sum(model_matches) / sum(written) as model_exact,
    sum(model_similarities) / sum(written) as model_edit_similarity,
    model_exact - exact as exact_lead,
    exact_lead - margin(model_matches - matches, written) as exact_lead_low,
    exact_lead + margin(model_matches - matches, written) as exact_lead_high,
    model_edit_similarity - edit_similarity as edit_similarity_lead,
    edit_similarity_lead - margin(model_similarities - similarities, written)
        as edit_similarity_lead_low,
    edit_similarity_lead + margin(model_similarities - similarities, written)
        as edit_similarity_lead_high
from clusters
group by run, language, baseline, unit, scope
