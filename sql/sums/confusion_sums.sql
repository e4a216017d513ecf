-- One row per language, trimmed target and token that was predicted in its place at depth 1.
select run, language, trimmed(target) as token, predicted, count(*) as mistakes
from query_table(source)
where depth = 1 and not correct
group by all
