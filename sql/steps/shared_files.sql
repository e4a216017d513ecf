-- One row per ordered pair of runs and file that both have scored.
--
-- unit: What intervals treat as independent: the repository where either run knows it, else the
--     file.
-- first_position: The first of `run`'s targets that comparisons use. With the same tokenizer they
--     use the targets that both runs have. With different ones each run keeps its own slice, which
--     is other text of the same file.
-- targets: How many they use. 0 where the two slices do not meet.
-- same_slice: The two runs have exactly the same targets in this file.
-- whole_slice: Comparisons use all of both runs' targets, and so read their stored sums.
-- same_tokenizer: Whether the two runs have the same vocabulary.
select
    own.run,
    other.run as other_run,
    own.language,
    own.file_id,
    shared_unit(own, other) as unit,
    own.tokenizer_fingerprint = other.tokenizer_fingerprint as same_tokenizer,
    if(same_tokenizer, greatest(own.start, other.start), own.start) as first_position,
    greatest(0, if(same_tokenizer, least(own.stop, other.stop), own.stop) - first_position)
        as targets,
    same_tokenizer and own.start = other.start and own.stop = other.stop as same_slice,
    same_slice or not same_tokenizer as whole_slice
from scored_slices as own
join scored_slices as other
    on own.language = other.language and own.file_id = other.file_id and own.run <> other.run
