-- The scopes of the completion views that a unit counts in.
create or replace macro completion_scopes(only_punctuation) as
    if(only_punctuation, ['all'], ['all', 'non_punctuation']);

-- An aggregate over clusters. Where none or all match, they agree by force, and have no margin.
create or replace macro match_margin(matches, written) as
    if(sum(matches) in (0, sum(written)), null, margin(matches, written));

-- Each value of `category` as a share of the first mistakes, from rows of `clustered_completions`
-- that have one. A cluster counts even where it has none of that value.
create or replace macro shares_of_mistakes(mistakes) as table
with counts as not materialized (
    select run, language, unit, cluster, category, count(*) as own, sum(wrong_depth) as depths
    from query_table(mistakes)
    group by all
),

clusters as (
    select run, language, unit, cluster, sum(own) as of_all from counts group by all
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
        estimate(coalesce(own, 0), of_all) as ci,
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
