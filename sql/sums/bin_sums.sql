-- One row per file, tier and tenth of the probability scale.
select
    run,
    language,
    file_id,
    token_tier(target) as tier,
    least(floor(probability * 10), 9)::int as bin,
    count(*) as predictions,
    sum(correct::int) as hits,
    sum(probability) as probabilities
from query_table(source)
group by all
