-- One row per line, statement or block that `depthlens complete` had the model write.
--
-- unit: `line`, `statement` or `block`.
-- position: The 0-based index in `files.token_ids` of its first token.
-- context_length: How many tokens before it the model saw, a start token included.
-- expected: The file's text from that token to the end of the unit's last line.
-- generated: What the model wrote, up to the end of as many lines.
-- generated_ids: Its tokens, with the one that ended it.
-- exact: The two texts are equal, apart from white space at either end of each line.
-- edit_similarity: 1 - their Levenshtein distance / the longer length, in characters and without
--     that white space.
-- mean_probability: The mean of the model's probabilities for the tokens that it wrote.
-- lowest_probability: The lowest of them.
-- reached_limit: It was cut off at `token_limit` before it had ended.
-- token_limit: The most tokens that the model could write.
-- expected_tokens: How many the true text has, with the one that ends it.
-- lines: How many lines the true text has.
-- only_punctuation: The true text has no letter and no digit.
-- wrong_position: The index in the file of the first token that the model wrote otherwise. This and
--     the next three are NULL where it is exact, or followed the file until it was cut off.
-- wrong_probability: The model's probability for the token that it wrote there.
-- wrong_depth: The first layer from which every layer predicts that token.
-- wrong_syntax: The syntax class of the file's token there.
select
    run,
    language,
    unit,
    file_id,
    position,
    context_length,
    expected,
    generated,
    generated_ids,
    exact,
    edit_similarity,
    mean_probability,
    lowest_probability,
    reached_limit,
    token_limit,
    expected_tokens,
    lines,
    only_punctuation,
    wrong_position,
    wrong_probability,
    wrong_depth,
    wrong_syntax
from stored_completions
