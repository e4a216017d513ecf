-- One row per run and language: where its files came from, and how far the job is.
--
-- label: The language's name as people write it.
-- source_revision: The git commit or Hub revision, where the source has one.
-- files_wanted: The largest `--files` asked for. The source may hold fewer usable files.
-- finished: Every drawn file is scored.
with drawn as (
    select run, language, count(*) as files from stored_drawn_files group by run, language
),

scored as (
    select run, language, count(*) as files, sum(predictions)::bigint as predictions
    from stored_scored_files
    group by run, language
)

select
    latest_draws.* exclude (draw_id),
    drawn.files as files_drawn,
    coalesce(scored.files, 0) as files_scored,
    coalesce(scored.predictions, 0) as predictions,
    files_scored >= files_drawn as finished
from latest_draws
join drawn using (run, language)
left join scored using (run, language)
