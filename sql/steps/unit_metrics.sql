-- One row per run, language, scope, metric and unit: the sum of its files' terms.
--
-- run: The run's name.
-- language: The language of the files.
-- scope: Which targets count.
-- metric: As in `series_metrics`.
-- unit: The repository where known, else the file.
-- total: The metric of any set of units is sum(total) / sum(weight).
-- weight: The targets' bytes for `bits_per_byte`, else the number of files.
with file_metrics as (
    select
        run,
        language,
        scope,
        unit,
        unnest(compared_metrics()) as metric,
        unnest(metric_totals(file)) as total,
        unnest(metric_weights(file)) as weight
    from file_accuracy as file
)

select run, language, scope, metric, unit, sum(total) as total, sum(weight::double) as weight
from file_metrics
where total is not null
group by all
