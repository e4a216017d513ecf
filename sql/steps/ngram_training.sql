-- One row per run and language that has n-gram baselines: what they were trained on.
--
-- files: How many training and held-out files there are.
-- is_related: Whether some are in a repository of the scored files. Where neither names a
--     repository, nothing rules that out, and it is true.
with scored as (
    select run, language, list(distinct coalesce(repository, '')) as repositories
    from stored_drawn_files
    group by run, language
)

select
    run,
    language,
    count(*) as files,
    bool_or(list_contains(repositories, coalesce(repository, ''))) as is_related
from stored_training_files
join scored using (run, language)
group by run, language
