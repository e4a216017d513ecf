-- One row per run and token id: the tokenizer's vocabulary.
--
-- token: The exact bytes, with `\xNN` for those that are not a whole character.
-- excluded: The text is only white space and `excluded_characters()`.
-- whitespace: The text is only white space.
select
    run,
    token_id,
    token,
    bytes,
    token_tier(token) = 0 as whitespace,
    token_tier(token) < 2 as excluded
from stored_tokens
