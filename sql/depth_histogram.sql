-- One row per run, language, correctness and depth: the thesis's Figure 5.
--
-- share: Of the language's right predictions, or of its wrong ones.
-- mean_probability: The model's mean probability for the token that it predicted.
select
    run,
    language,
    correct,
    depth,
    sum(predictions)::bigint as predictions,
    sum(predictions) / sum(sum(predictions)) over (partition by run, language, correct) as share,
    sum(probabilities) / sum(predictions) as mean_probability
from stored_depth_sums
group by run, language, correct, depth
