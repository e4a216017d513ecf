-- One row per run, language, syntax class and measure. A lexeme is a whole name, keyword or
-- literal, which the tokenizer may have split into pieces.
--
-- measure: `first_piece` and `continuation` count tokens. `whole` counts lexemes, right if every
--     piece is, and leaves out those that the edge of a file's slice cuts. `seen` and `unseen`
--     divide `whole` by whether the lexeme was in the context of its first piece.
-- n: How many tokens or lexemes were counted.
-- top1: The share of them that are right.
-- top1_low: The 95% interval, with the repository or file as the unit.
with units as (
    select
        run,
        language,
        syntax,
        measure,
        count(distinct file_id) as files,
        sum(cases) as cases,
        sum(hits) as hits
    from stored_lexeme_sums
    join file_units using (run, language, file_id)
    group by run, language, syntax, measure, unit
)

select
    run,
    language,
    syntax,
    measure,
    sum(cases)::bigint as n,
    top1(sum(hits), sum(cases)) as top1,
    as_share(top1 - margin(hits, cases, files)) as top1_low,
    as_share(top1 + margin(hits, cases, files)) as top1_high
from units
group by run, language, syntax, measure
