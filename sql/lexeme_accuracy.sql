-- One row per run, language, syntax class and measure. A lexeme is a whole name, keyword or
-- literal, which the tokenizer may have split into pieces.
--
-- measure: `first_piece` and `continuation` count tokens. `whole` counts lexemes, right if every
--     piece is, and leaves out those that the edge of a file's slice cuts. `seen` and `unseen`
--     divide `whole` by whether the lexeme was in the context of its first piece.
-- n: How many tokens or lexemes were counted.
-- top1: The share of them that are right.
-- top1_low: The 95% interval, with the repository or file as the unit.
with tokens_by_piece as (
    select
        run,
        language,
        file_id,
        syntax,
        lexeme_piece = 0 as is_first,
        lexeme_pieces = 1 as is_whole,
        lexeme_in_context as seen,
        count(*) as cases,
        sum(correct::int) as hits
    from predictions
    group by run, language, file_id, syntax, is_first, is_whole, seen
),

-- Most lexemes are one token, and are counted above without a group each.
split_lexemes as (
    select
        run,
        language,
        file_id,
        syntax,
        bool_or(lexeme_in_context and lexeme_piece = 0) as seen,
        bool_and(correct)::int as hit
    from predictions
    where lexeme_pieces > 1
    group by run, language, file_id, syntax, position - lexeme_piece
    having count(*) = max(lexeme_pieces)
),

per_file as (
    select
        run,
        language,
        file_id,
        syntax,
        [if(is_first, 'first_piece', 'continuation')]
        || if(is_whole, ['whole', if(seen, 'seen', 'unseen')], []) as measures,
        cases,
        hits
    from tokens_by_piece

    union all

    select run, language, file_id, syntax, ['whole', if(seen, 'seen', 'unseen')], count(*), sum(hit)
    from split_lexemes
    group by run, language, file_id, syntax, seen
),

units as (
    select run, language, syntax, measure, sum(cases) as cases, sum(hits) as hits
    from (select *, unnest(measures) as measure from per_file)
    join file_units using (run, language, file_id)
    group by run, language, syntax, measure, unit
)

select
    run,
    language,
    syntax,
    measure,
    sum(cases)::bigint as n,
    sum(hits) / sum(cases) as top1,
    as_share(top1 - margin(hits, cases)) as top1_low,
    as_share(top1 + margin(hits, cases)) as top1_high
from units
group by run, language, syntax, measure
