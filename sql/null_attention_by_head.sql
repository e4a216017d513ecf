-- One row per run, language, layer and head: means per file, then over files.
--
-- head: From 0.
-- null_ratio: The share of context rows that put at least `null_threshold` on the first token.
-- null_weight: The attention that the predicting row puts on the first token.
select run, language, layer, head, avg(null_ratio) as null_ratio, avg(null_weight) as null_weight
from stored_heads
group by run, language, layer, head
