-- One row per file, syntax class and measure of `lexeme_accuracy`.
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
    from query_table(source)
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
    from query_table(source)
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
)

select run, language, file_id, syntax, measure, sum(cases) as cases, sum(hits) as hits
from (select *, unnest(measures) as measure from per_file)
group by all
