-- The 97.5% point of Student's t: tabled up to 5 degrees of freedom, then a series in 1/df.
-- Between two tabled values it takes the larger.
create or replace macro t_975(df) as case
    when df > 5 then 1.959964 + 2.372272 / df + 2.822499 / df ^ 2 + 2.555850 / df ^ 3
        + 1.589535 / df ^ 4
    when df > 0 then [12.706205, 4.302653, 3.182446, 2.776445, 2.570582][floor(df + 1e-9)::int]
end;

-- The rest are aggregates over independent units, which are files or repositories.

-- The degrees of freedom of as many equal units as would carry the same information.
create or replace macro freedom(size) as
    if(count(size) > 1, greatest(1, sum(size) ^ 2 / sum(size ^ 2) - 1), null);

-- The cluster-robust covariance of sum(a) / sum(a_weight) and sum(b) / sum(b_weight), before its
-- correction for the number of units.
create or replace macro ratio_covariance(a, a_weight, b, b_weight) as (
    sum(a * b)
    - sum(b) / sum(b_weight) * sum(a * b_weight)
    - sum(a) / sum(a_weight) * sum(a_weight * b)
    + sum(a) / sum(a_weight) * sum(b) / sum(b_weight) * sum(a_weight * b_weight)
) / sum(a_weight) / sum(b_weight);

create or replace macro half_width(variance, df) as
    t_975(df) * sqrt((1 + 1 / df) * greatest(0, variance));

-- Half the width of the 95% interval of sum(total) / sum(weight). NULL for one unit. Units with
-- unequal numbers of `files` count as fewer, or a large one would make the interval too narrow.
create or replace macro margin(total, weight, files := 1) as half_width(
    ratio_covariance(total, weight, total, weight), freedom(if(total is null, null, files))
);

-- The same for the difference of two such ratios over the same units.
create or replace macro paired_margin(total, weight, other_total, other_weight, files := 1) as
half_width(
    ratio_covariance(total, weight, total, weight)
    + ratio_covariance(other_total, other_weight, other_total, other_weight)
    - 2 * ratio_covariance(total, weight, other_total, other_weight),
    freedom(if(total is null, null, files))
);

-- sum(total) / sum(weight), with the ends of its interval.
create or replace macro estimate(total, weight, files) as {
    'mean': sum(total) / nullif(sum(weight), 0),
    'low': sum(total) / nullif(sum(weight), 0) - margin(total, weight, files),
    'high': sum(total) / nullif(sum(weight), 0) + margin(total, weight, files)
};

-- Holds an interval's end to what is possible. Unlike least() and greatest() it keeps NULL.
create or replace macro held(bound, lowest, highest := null) as
    case when bound < lowest then lowest when bound > highest then highest else bound end;
create or replace macro as_share(bound) as held(bound, 0, 1);
create or replace macro as_change(bound) as held(bound, -1, 1);
create or replace macro as_metric(metric, bound) as held(bound, 0, if(is_share(metric), 1, null));
create or replace macro as_difference(metric, bound) as
    if(is_share(metric), as_change(bound), bound);
