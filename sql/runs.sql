-- One row per run: a model, a lens and a protocol.
--
-- model_fingerprint: From the weights. It ties a run to its model even when a folder is reused.
-- lens_fingerprint: From the translators, or `logit`.
-- predictions_per_file: The `--predictions` setting. A short file gives fewer.
-- progress: The share of drawn files that are scored.
-- device: Every device that scored a file.
-- versions: Every combination of package versions that scored a file.
-- tokenizer: Where the tokenizer came from.
-- start_token: The id in row 0 of every window. NULL where windows start with a token of the file.
-- min_context: How many tokens of a file come before its first target, at least.
-- keep_comments: Comments and docstrings were scored too.
-- excluded_source: The `--exclude` source, whose files were skipped.
-- backend: Every choice of kernels that scored a file.
-- base_run: For a run made by `depthlens ablate`, the run whose targets and lens it took. Such a
--     run has a `model_fingerprint` of its own, and so its own lens card.
-- ablated_heads: Those that are switched off, as LAYER.HEAD.
-- skipped_layers: The blocks that are skipped.
-- fill: What takes the heads' place: `mean` or `zero`.
-- mean_source: The code that the means were taken over.
-- mean_files: The ids of its files that were used.
-- series: The series that the run is in. Where there are several, spaces part their names.
-- step: Its training step there, where the name of the checkpoint or revision gives one.
-- model: The Hub id or folder of the model.
-- model_revision: Its commit on the Hub. NULL for a folder.
-- tokenizer_fingerprint: From the vocabulary. Token ids compare only between runs with the same
--     one.
-- lens: `auto`, `logit`, or where the lens came from.
-- layers: How many blocks the model has.
-- heads: How many heads each block has.
-- context: How many tokens a window has.
-- stride: How many targets one window predicts.
-- precision: The number type of the blocks' products.
-- seed: It fixes the files, their slices and the sampled heads.
-- null_threshold: A row is null if it puts at least this share of its attention on the first token.
-- created_at: When the run began, in UTC.
-- updated_at: When it last scored a file.
-- languages: Those that it has drawn files in.
-- finished: Whether every drawn file is scored.
with totals as (
    select
        run,
        list(language order by language) as languages,
        sum(files_drawn)::bigint as files_drawn,
        sum(files_scored)::bigint as files_scored,
        sum(predictions)::bigint as predictions,
        sum(files_scored) / sum(files_drawn) as progress,
        bool_and(finished) as finished
    from run_languages
    group by run
),

machines as (
    select
        run,
        string_agg(distinct device, '; ' order by device) as device,
        string_agg(distinct versions, '; ' order by versions) as versions,
        max(scored_at) as updated_at,
        string_agg(distinct backend, '; ' order by backend) as backend
    from stored_scored_files
    group by run
),

memberships as (
    select run, string_agg(series, ' ' order by series) as series, max(step) as step
    from series_runs
    group by run
)

select
    stored_runs.* exclude (
        tokenizer, start_token, min_context, keep_comments, excluded_source,
        base_run, ablated_heads, skipped_layers, fill, mean_source, mean_files
    ),
    totals.* exclude (run),
    machines.* exclude (run),
    tokenizer,
    start_token,
    min_context,
    keep_comments,
    excluded_source,
    base_run,
    ablated_heads,
    skipped_layers,
    fill,
    mean_source,
    mean_files,
    series,
    step
from stored_runs
join totals using (run)
left join machines using (run)
left join memberships using (run)
