-- A token's text without the white space around it.
create macro trimmed(token) as trim(token, e' \t\n\r\f' || chr(11));

-- To change the set for a connection: set variable excluded_characters = '_(),.;';
create macro excluded_characters() as coalesce(getvariable('excluded_characters'), '_(),.');

-- 0 for white space, 1 for any other excluded token, 2 for the rest.
create macro token_tier(token) as
    (trimmed(token) <> '')::tinyint
    + (trim(token, e' \t\n\r\f' || chr(11) || excluded_characters()) <> '')::tinyint;

create macro is_deep(layer, layers) as layer >= layers / 2;
create macro deep_entries(per_layer) as per_layer[(len(per_layer) + 1) // 2:];

-- Draw `size` of `n` lists without replacement and average them entry by entry. This is the root
-- mean square, over all such draws, of that average's SD. `variance` is the variance of the
-- average of all `n` lists, and `own_variance` the mean of each list's own.
create macro subsample_sd(size, n, variance, own_variance) as case
    when n >= size and variance is not null
        then sqrt(greatest(0, variance + (own_variance - variance) * (n - size) / size / (n - 1)))
end;

-- The 97.5% point of Student's t: tabled up to 5 degrees of freedom, then a series in 1/df.
create macro t_975(df) as case
    when df > 5 then 1.959964 + 2.372272 / df + 2.822499 / df ^ 2 + 2.555850 / df ^ 3
        + 1.589535 / df ^ 4
    when df > 0 then [12.706205, 4.302653, 3.182446, 2.776445, 2.570582][df]
end;

-- An aggregate over independent units (files or repositories): half the width of the 95%
-- interval of sum(total) / sum(weight), from the cluster-robust variance. NULL for one unit.
create macro margin(total, weight) as
    t_975(count(total) - 1) / sum(weight) * sqrt(
        count(total) / nullif(count(total) - 1, 0) * greatest(
            0,
            sum(total * total)
            - 2 * sum(total) / sum(weight) * sum(total * weight)
            + (sum(total) / sum(weight)) ^ 2 * sum(weight * weight)
        )
    );

-- Holds a share's bound inside [0, 1]; unlike least() and greatest() it keeps NULL.
create macro as_share(bound) as case when bound < 0 then 0 when bound > 1 then 1 else bound end;
