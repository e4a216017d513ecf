-- One row per run, language, layer and head, once `depthlens heads` has read them. Scores are means
-- over predicting rows whose own token is not white space. Intervals have the repository or file as
-- their unit.
--
-- run: The run's name.
-- language: The language of the files.
-- layer: From 1.
-- head: From 0.
-- files: How many were read.
-- rows: How many rows the scores are means over.
-- null_weight: The attention that goes to position 0.
-- null_weight_low: The lower end of its 95% interval.
-- null_weight_high: The upper end.
-- previous_token: The attention that goes to the token before.
-- previous_token_low: The lower end of its 95% interval.
-- previous_token_high: The upper end.
-- duplicate_token: The attention that goes to earlier copies of the row's token, position 0 aside.
-- duplicate_token_low: The lower end of its 95% interval.
-- duplicate_token_high: The upper end.
-- induction: The attention that goes to the tokens that followed those copies.
-- induction_low: The lower end of its 95% interval.
-- induction_high: The upper end.
-- same_line: The attention that stays on the row's own line, the row itself included.
-- same_line_low: The lower end of its 95% interval.
-- same_line_high: The upper end.
-- matching_bracket: The attention that goes to the innermost bracket that is open where the
--     row's token begins.
-- matching_bracket_low: The lower end of its 95% interval.
-- matching_bracket_high: The upper end.
-- entropy: Of a row's attention, in nats.
-- entropy_low: The lower end of its 95% interval.
-- entropy_high: The upper end.
-- distance: How many positions back the attention goes, on average.
-- distance_low: The lower end of its 95% interval.
-- distance_high: The upper end.
-- output_norm: The length of what the head writes to the residual stream, over the mean of its
--     layer's heads. NULL in a layer that writes nothing.
-- output_norm_low: The lower end of its 95% interval.
-- output_norm_high: The upper end.
-- sink_rate: The share of windows whose first 64 rows, or all rows of a shorter one, put a mean
--     of over 0.3 on position 0 (Gu et al. 2024).
-- sink_rate_low: The lower end of its 95% interval.
-- sink_rate_high: The upper end.
-- cluster: The nearest centre of `head_clusters`. NULL until `depthlens heads` has finished once.
with units as (
    select
        run,
        language,
        layer,
        head,
        count(*) as size,
        sum(columns(* exclude (run, language, file_id, layer, head, unit)))::double
    from relative_role_sums
    join file_units using (run, language, file_id)
    group by run, language, layer, head, unit
),

scores as (
    select
        run,
        language,
        layer,
        head,
        sum(size)::bigint as files,
        sum(rows)::bigint as rows_read,
        estimate(null_weight, rows, size) as null_weight_ci,
        estimate(previous_token, rows, size) as previous_token_ci,
        estimate(duplicate_token, rows, size) as duplicate_token_ci,
        estimate(induction, rows, size) as induction_ci,
        estimate(same_line, rows, size) as same_line_ci,
        estimate(matching_bracket, rows, size) as matching_bracket_ci,
        estimate(entropy, rows, size) as entropy_ci,
        estimate(distance, rows, size) as distance_ci,
        estimate(output_norm, layer_output_norm, size) as output_norm_ci,
        estimate(sinks, windows, size) as sink_rate_ci
    from units
    group by run, language, layer, head
)

select
    run,
    language,
    layer,
    head,
    files,
    rows_read as rows,
    null_weight_ci.mean as null_weight,
    as_share(null_weight_ci.low) as null_weight_low,
    as_share(null_weight_ci.high) as null_weight_high,
    previous_token_ci.mean as previous_token,
    as_share(previous_token_ci.low) as previous_token_low,
    as_share(previous_token_ci.high) as previous_token_high,
    duplicate_token_ci.mean as duplicate_token,
    as_share(duplicate_token_ci.low) as duplicate_token_low,
    as_share(duplicate_token_ci.high) as duplicate_token_high,
    induction_ci.mean as induction,
    as_share(induction_ci.low) as induction_low,
    as_share(induction_ci.high) as induction_high,
    same_line_ci.mean as same_line,
    as_share(same_line_ci.low) as same_line_low,
    as_share(same_line_ci.high) as same_line_high,
    matching_bracket_ci.mean as matching_bracket,
    as_share(matching_bracket_ci.low) as matching_bracket_low,
    as_share(matching_bracket_ci.high) as matching_bracket_high,
    entropy_ci.mean as entropy,
    held(entropy_ci.low, 0) as entropy_low,
    entropy_ci.high as entropy_high,
    distance_ci.mean as distance,
    held(distance_ci.low, 0) as distance_low,
    distance_ci.high as distance_high,
    output_norm_ci.mean as output_norm,
    held(output_norm_ci.low, 0) as output_norm_low,
    output_norm_ci.high as output_norm_high,
    sink_rate_ci.mean as sink_rate,
    as_share(sink_rate_ci.low) as sink_rate_low,
    as_share(sink_rate_ci.high) as sink_rate_high,
    if(rows_read > 0, cluster, null) as cluster
from scores
left join head_clusters as centre using (run)
qualify 1 = row_number() over (
    partition by run, language, layer, head
    order by
        ((null_weight_ci.mean - centre.null_weight) / null_weight_sd) ^ 2
        + ((previous_token_ci.mean - centre.previous_token) / previous_token_sd) ^ 2
        + ((duplicate_token_ci.mean - centre.duplicate_token) / duplicate_token_sd) ^ 2
        + ((induction_ci.mean - centre.induction) / induction_sd) ^ 2
        + ((same_line_ci.mean - centre.same_line) / same_line_sd) ^ 2
        + ((matching_bracket_ci.mean - centre.matching_bracket) / matching_bracket_sd) ^ 2,
        cluster
)
