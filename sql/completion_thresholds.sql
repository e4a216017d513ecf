-- One row per run, language, unit, scope, kind of confidence and threshold: how good the
-- completions are if only those with at least that confidence are shown. Where none would be, there
-- is no row.
--
-- scope: As in `completion_accuracy`.
-- confidence: `lowest` or `mean`: which of a completion's two probabilities is compared.
-- threshold: From 0, which shows all, to 0.9.
-- completions: How many are shown.
-- shown: Their share of all.
-- shown_low: The 95% interval, with the repository or file as the unit, as are the others.
-- exact: The share of those shown that match the true text.
-- exact_low: NULL, as is `gain_low`, where none or all of them match.
-- edit_similarity: Their mean.
-- gain: `exact`, less that of showing all.
-- gain_low: The interval of that paired difference.
-- matches_kept: The share of all exact completions that are still shown.
-- unit: `line`, `statement` or `block`.
with confidences as (
    select
        *,
        unnest(['lowest', 'mean']) as confidence,
        unnest([lowest_probability, mean_probability]) as probability
    from clustered_completions
),

bins as (
    select
        run,
        language,
        unit,
        cluster,
        file_id,
        confidence,
        floor(10 * probability::double) as bin,
        unnest(completion_scopes(only_punctuation)) as scope,
        count(*) as written,
        count(*) filter (exact) as matches,
        sum(edit_similarity) as similarities
    from confidences
    group by run, language, unit, cluster, file_id, confidence, bin, only_punctuation
),

clusters as (
    select
        run,
        language,
        unit,
        scope,
        confidence,
        tenths,
        count(distinct file_id) as files,
        sum(written) as all_written,
        sum(matches) as all_matches,
        sum(written) filter (bin >= tenths) as sure,
        sum(matches) filter (bin >= tenths) as sure_matches,
        sum(similarities) filter (bin >= tenths) as sure_similarities
    from (select *, unnest(range(10)) as tenths from bins)
    group by run, language, unit, scope, confidence, tenths, cluster
),

estimates as (
    select
        run,
        language,
        unit,
        scope,
        confidence,
        tenths,
        sum(sure)::bigint as completions,
        estimate(coalesce(sure, 0), all_written, files) as share,
        sum(sure_matches) / sum(sure) as exact,
        match_margin(sure_matches, sure, files) as exact_margin,
        estimate(sure_similarities, sure, files) as similarity,
        sum(all_matches) / sum(all_written) as without_threshold,
        paired_margin(
            coalesce(sure_matches, 0), coalesce(sure, 0), all_matches, all_written, files
        ) as gain_margin,
        sum(sure_matches) / nullif(sum(all_matches), 0) as matches_kept
    from clusters
    group by run, language, unit, scope, confidence, tenths
)

select
    run,
    language,
    unit,
    scope,
    confidence,
    tenths / 10 as threshold,
    completions,
    share.mean as shown,
    as_share(share.low) as shown_low,
    as_share(share.high) as shown_high,
    exact,
    as_share(exact - exact_margin) as exact_low,
    as_share(exact + exact_margin) as exact_high,
    similarity.mean as edit_similarity,
    as_share(similarity.low) as edit_similarity_low,
    as_share(similarity.high) as edit_similarity_high,
    exact - without_threshold as gain,
    if(exact_margin is null, null, as_change(gain - gain_margin)) as gain_low,
    if(exact_margin is null, null, as_change(gain + gain_margin)) as gain_high,
    matches_kept
from estimates
where completions > 0
