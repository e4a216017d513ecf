-- The scopes of the completion views that a unit counts in.
create or replace macro completion_scopes(only_punctuation) as
    if(only_punctuation, ['all'], ['all', 'non_punctuation']);

-- An aggregate over clusters. Where none or all match, they agree by force, and have no margin.
create or replace macro match_margin(matches, written, files) as
    if(sum(matches) in (0, sum(written)), null, margin(matches, written, files));

-- An aggregate over clusters: the columns that say how well a model or a baseline writes.
create or replace macro completion_scores(matches, similarities, cut_off, written, files) as {
    'exact': sum(matches) / sum(written),
    'exact_low': as_share(sum(matches) / sum(written) - match_margin(matches, written, files)),
    'exact_high': as_share(sum(matches) / sum(written) + match_margin(matches, written, files)),
    'edit_similarity': sum(similarities) / sum(written),
    'edit_similarity_low': as_share(estimate(similarities, written, files).low),
    'edit_similarity_high': as_share(estimate(similarities, written, files).high),
    'reached_limit': sum(cut_off) / sum(written)
};

-- Each value of `category` as a share of the first mistakes, from rows of `clustered_completions`
-- that have one. A cluster counts even where it has none of that value.
create or replace macro shares_of_mistakes(mistakes) as table
with counts as not materialized (
    select run, language, unit, cluster, category, count(*) as own, sum(wrong_depth) as depths
    from query_table(mistakes)
    group by all
),

clusters as (
    select run, language, unit, cluster, count(distinct file_id) as files, count(*) as of_all
    from query_table(mistakes)
    group by all
),

categories as (
    select distinct run, language, unit, category from counts
),

shares as (
    select
        run,
        language,
        unit,
        category,
        sum(own)::bigint as mistakes,
        estimate(coalesce(own, 0), of_all, files) as ci,
        sum(depths) / sum(own) as mean_depth
    from clusters
    join categories using (run, language, unit)
    left join counts using (run, language, unit, cluster, category)
    group by run, language, unit, category
)

select
    * exclude (ci, mean_depth),
    ci.mean as share,
    as_share(ci.low) as share_low,
    as_share(ci.high) as share_high,
    mean_depth
from shares;
