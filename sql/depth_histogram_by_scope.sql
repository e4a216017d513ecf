-- One row per run, language, scope, correctness and depth: where predictions settle.
--
-- share: Of the language's right predictions, or of its wrong ones.
-- mean_probability: The model's mean probability for the token that it predicted.
select
    run,
    language,
    scope,
    correct,
    depth,
    sum(predictions)::bigint as predictions,
    sum(predictions) / sum(sum(predictions)) over (partition by run, language, scope, correct)
        as share,
    sum(probabilities) / sum(predictions) as mean_probability
from current_sums('depth_sums')
join scopes on tier >= lowest_tier
group by run, language, scope, correct, depth
