-- A token's text without the white space around it.
create or replace macro trimmed(token) as trim(token, e' \t\n\r\f' || chr(11));

-- Sums are stored for this set. To change it for a connection, run:
-- set variable excluded_characters = '_(),.;';
create or replace macro default_excluded_characters() as '_(),.';
create or replace macro excluded_characters() as
    coalesce(getvariable('excluded_characters'), default_excluded_characters());

-- 0 for white space, 1 for any other excluded token, 2 for the rest.
create or replace macro token_tier(token) as
    (trimmed(token) <> '')::tinyint
    + (trim(token, e' \t\n\r\f' || chr(11) || excluded_characters()) <> '')::tinyint;

-- Stored sums, or the same from the predictions where the excluded characters have changed.
create or replace macro current_sums(name) as table
from query(if(
    excluded_characters() = default_excluded_characters(),
    'from stored_' || name,
    'from ' || name || '_of(''stored_predictions'')'
));
