-- One row per language, tier, correctness and depth.
select
    run,
    language,
    token_tier(target) as tier,
    correct,
    depth,
    count(*) as predictions,
    sum(probability) as probabilities
from query_table(source)
group by all
