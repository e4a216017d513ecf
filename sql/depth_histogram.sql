-- One row per run, language, correctness and depth: the thesis's Figure 5.
--
-- share: Of the language's right predictions, or of its wrong ones.
-- mean_probability: The model's mean probability for the token that it predicted.
select
    run,
    language,
    correct,
    depth,
    count(*) as predictions,
    count(*) / sum(count(*)) over (partition by run, language, correct) as share,
    avg(probability) as mean_probability
from predictions
group by run, language, correct, depth
