-- One row per file that `depthlens heads` has read, layer and head: sums over the file's rows.
--
-- run: The run's name.
-- language: The language of the files.
-- file_id: As in `files`.
-- layer: From 1.
-- head: From 0.
-- rows: How many predicting rows were read whose own token is not white space.
-- null_weight: The sum behind that score of `head_roles`.
-- previous_token: The sum behind that score of `head_roles`.
-- duplicate_token: The sum behind that score of `head_roles`.
-- induction: The sum behind that score of `head_roles`.
-- same_line: The sum behind that score of `head_roles`.
-- matching_bracket: The sum behind that score of `head_roles`.
-- entropy: The sum behind that score of `head_roles`.
-- distance: The sum behind that score of `head_roles`.
-- output_norm: The summed length of what the head wrote.
-- windows: How many were read.
-- sinks: In how many of them the head was a sink.
-- layer_output_norm: The mean `output_norm` of the layer's heads.
select
    * exclude (link_weight, link_from, link_to),
    avg(output_norm) over (partition by run, language, file_id, layer) as layer_output_norm
from stored_role_sums
