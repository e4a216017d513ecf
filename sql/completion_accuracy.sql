-- One row per run, language, unit and scope. Every completion counts equally.
--
-- unit: `line`, `statement` or `block`.
-- scope: `all`, or `non_punctuation` without those whose true text has no letter or digit.
-- files: Those in which such a unit was completed.
-- completions: How many were.
-- exact: The share that match the true text.
-- exact_low: The 95% interval, with the repository or file as the unit. NULL for a single one,
--     and where none or all match.
-- edit_similarity: The mean.
-- edit_similarity_low: Its 95% interval.
-- reached_limit: The share that were cut off at the token limit.
-- too_long: The share whose true text needs more tokens than that.
-- token_limit: The most tokens that the model could write.
-- mean_context: The mean `context_length`.
with by_file as (
    select
        run,
        language,
        unit,
        cluster,
        file_id,
        unnest(completion_scopes(only_punctuation)) as scope,
        count(*) as written,
        count(*) filter (exact) as matches,
        sum(edit_similarity) as similarities,
        count(*) filter (reached_limit) as cut_off,
        count(*) filter (expected_tokens > token_limit) as longer,
        min(token_limit) as token_limit,
        sum(context_length) as contexts
    from clustered_completions
    group by run, language, unit, cluster, file_id, only_punctuation
),

clusters as (
    select
        run,
        language,
        unit,
        scope,
        count(distinct file_id) as files,
        sum(columns('^(written|matches|similarities|cut_off|longer|contexts)$')),
        min(token_limit) as token_limit
    from by_file
    group by run, language, unit, scope, cluster
)

select
    run,
    language,
    unit,
    scope,
    sum(files)::bigint as files,
    sum(written)::bigint as completions,
    unnest(completion_scores(matches, similarities, cut_off, written, clusters.files)),
    sum(longer) / sum(written) as too_long,
    min(token_limit) as token_limit,
    sum(contexts) / sum(written) as mean_context
from clusters
group by run, language, unit, scope
