-- One row per run that `series_metrics` compares: those of every series, or else those that the
-- variable `compared_runs` lists.
--
-- series: The series' name. NULL for the runs of `compared_runs`.
-- step: The training step, where the name of the checkpoint or revision gives one.
-- run: The run's name.
-- place: From 1. In a series, runs without a step come first, and then the steps in order.
-- base: The variable `base_run`, or else the first run.
with listed as (
    select
        unnest(getvariable('compared_runs')::text[]) as run,
        generate_subscripts(getvariable('compared_runs')::text[], 1) as place
),

members as (
    select
        series,
        step,
        run,
        row_number() over (partition by series order by step nulls first, place, run) as place
    from series_runs
    where getvariable('compared_runs') is null

    union all

    select null, max(step), run, min(listed.place)
    from listed
    left join series_runs using (run)
    group by run
),

based as (
    select
        *,
        coalesce(getvariable('base_run')::text, arg_min(run, place) over (partition by series))
            as base
    from members
)

select based.*
from based, (select coalesce(list(run), []) as names from stored_runs)
where case
    when not list_contains(names, run) then error('There is no run ' || run || ' to compare.')
    when not list_contains(names, base) then error('There is no run ' || base || ' to be the base.')
    else true
end
