-- One row per series and run in it. A run can be in several series.
--
-- series: The name that `infer --series` gave.
-- step: The training step, where the name of the checkpoint or revision gives one.
-- run: The run's name.
-- place: How many runs had joined the series before this one.
select series, step, run, place from stored_series_members
