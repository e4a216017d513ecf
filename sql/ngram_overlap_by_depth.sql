-- One row per run, language, n-gram baseline, scope and depth: how many of the transformer's right
-- predictions the baseline gets too.
--
-- scope: `all` or `non_whitespace`, as in `accuracy`.
-- model_hits: The transformer's right predictions of this depth, in the files that both scored.
-- shared: Those that the baseline also got right.
-- share: shared / model_hits.
select
    run,
    language,
    baseline,
    scope,
    depth,
    sum(model_hits)::bigint as model_hits,
    sum(shared)::bigint as shared,
    sum(shared) / sum(model_hits) as share
from stored_ngram_overlap
join scopes on scope = 'all' or (scope = 'non_whitespace' and not whitespace)
group by run, language, baseline, scope, depth
