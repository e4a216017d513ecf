-- One row per run, language, n-gram baseline and syntax class: how many of the transformer's right
-- predictions the baseline gets too.
--
-- model_hits: The transformer's right predictions in this class, in the files that both scored.
-- shared: Those that the baseline also got right.
-- share: shared / model_hits.
select
    run,
    language,
    baseline,
    syntax,
    sum(model_hits)::bigint as model_hits,
    sum(shared)::bigint as shared,
    sum(shared) / sum(model_hits) as share
from stored_ngram_overlap
group by run, language, baseline, syntax
