-- As `shared_files`, for each of `compared_runs` with its base, in both directions. With different
-- tokenizers, each run takes its targets that begin within the bytes that both have scored.
--
-- run: The run whose targets these are.
-- other_run: The run that they are matched with.
-- language: The file's language.
-- file_id: A hash of the cleaned text.
-- unit: The repository where either run knows it, else the file.
-- same_tokenizer: Otherwise only `bits_per_byte` in scope `all` can be compared.
-- whole_slice: All targets of both runs are used, as after `infer --like`.
-- first_position: The first of `run`'s targets that is used.
-- targets: How many are used. 0 where the two slices do not meet.
with pairs as materialized (
    select distinct unnest([run, base]) as run, unnest([base, run]) as other_run
    from compared_runs
    where run <> base
),

slices as materialized (from scored_slices where run in (select run from pairs)),

across_tokenizers as (
    select pairs.run
    from pairs
    join stored_runs as own on own.run = pairs.run
    join stored_runs as other on other.run = pairs.other_run
    where own.tokenizer_fingerprint <> other.tokenizer_fingerprint
),

-- From the token before the first target, which has index 1, to the end of the file.
endings as (
    select
        run,
        language,
        file_id,
        strlen(content) as size,
        targets,
        unnest(token_ids[start:]) as token_id,
        generate_subscripts(token_ids[start:], 1) as index
    from stored_drawn_files
    join (from slices where run in (from across_tokenizers)) using (run, language, file_id)
),

-- Counted back from the end, since a tokenizer may put a space before the text.
byte_marks as (
    select
        run,
        language,
        file_id,
        {
            'before': size - sum(bytes),
            'first': size - sum(if(index > 1, bytes, 0)),
            'last': size - sum(if(index > targets, bytes, 0)),
            'after': size - sum(if(index > targets + 1, bytes, 0))
        } as in_bytes
    from endings
    join stored_tokens using (run, token_id)
    group by run, language, file_id, size
),

-- Where the token before the targets, the first, the last and the one after them begin.
marked as materialized (
    select
        *, {'before': start - 1, 'first': start, 'last': stop - 1, 'after': stop} as in_tokens
    from slices
    left join byte_marks using (run, language, file_id)
),

-- Every token that begins from `low` and before `high` is a target of its run.
ranges as materialized (
    select
        own.run,
        other.run as other_run,
        own.language,
        own.file_id,
        shared_unit(own, other) as unit,
        own.tokenizer_fingerprint = other.tokenizer_fingerprint as same_tokenizer,
        own.start,
        own.stop,
        if(same_tokenizer, own.in_tokens, own.in_bytes) as ours,
        if(same_tokenizer, other.in_tokens, other.in_bytes) as theirs,
        greatest(ours['before'], theirs['before']) + 1 as low,
        least(ours['after'], theirs['after']) as high,
        low <= least(ours['first'], theirs['first']) and high > greatest(ours['last'], theirs['last'])
            as whole_slice
    from pairs
    join marked as own on own.run = pairs.run
    join marked as other
        on other.run = pairs.other_run
        and other.language = own.language
        and other.file_id = own.file_id
),

beginnings as (
    select
        run,
        other_run,
        language,
        file_id,
        low,
        high,
        ours['first'] - target_bytes + sum(target_bytes) over (
            partition by run, other_run, language, file_id order by position
        ) as byte
    from stored_predictions
    join (from ranges where not (same_tokenizer or whole_slice)) using (run, language, file_id)
),

within_bytes as (
    select
        run,
        other_run,
        language,
        file_id,
        count_if(byte < low) as passed_over,
        count_if(byte >= low and byte < high) as taken
    from beginnings
    group by all
)

select
    run,
    other_run,
    language,
    file_id,
    unit,
    same_tokenizer,
    whole_slice,
    if(same_tokenizer, low, start + coalesce(passed_over, 0))::int as first_position,
    if(same_tokenizer, greatest(0, high - low), coalesce(taken, stop - start))::int as targets
from ranges
left join within_bytes using (run, other_run, language, file_id)
