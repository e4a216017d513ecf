-- Tests rest on a jackknife over units. Where all units weigh the same, it gives the interval of
-- `margin`.

-- How far sum(total) / sum(weight) moves when one of its units is left out, scaled so that the
-- squares of all pulls add up to its variance. NULL for a single unit.
create or replace macro pull(total, weight, all_totals, all_weights, units) as
    (total - all_totals / all_weights * weight) / nullif(all_weights - weight, 0)
    * sqrt((units - 1) / units);

-- Welch and Satterthwaite's degrees of freedom, for a difference of two independent estimates.
create or replace macro welch_freedom(variance, df, other_variance, other_df) as
    (variance + other_variance) ^ 2
    / nullif(variance ^ 2 / df + other_variance ^ 2 / other_df, 0);

-- `t_975` has only whole numbers up to 5, and a test must agree with its interval.
create or replace macro tabled(df) as if(df < 5, floor(df + 1e-9), df);
create or replace macro is_rounding(amount) as abs(amount) < 1e-12;

-- NULL where all units agree exactly, as no variance can be estimated from them.
create or replace macro t_margin(variance, df) as
    if(is_rounding(sqrt(variance)), null, t_975(df) * sqrt(variance));

-- The regularised incomplete beta function by its continued fraction, from the last term back.
-- It converges for x < (a + 1) / (a + b + 2).
create or replace macro beta_fraction(x, a, b) as
    x ^ a * (1 - x) ^ b * exp(lgamma(a + b) - lgamma(a) - lgamma(b)) / a / list_reduce(
        [
            if(k % 2 = 0, k // 2 * (b - k // 2), -(a + k // 2) * (a + b + k // 2))
            * x / (a + k - 1) / (a + k)
            for k in range(100, 0, -1)
        ],
        lambda tail, term: 1 + term / tail,
        1::double
    );

-- The chance that Student's t lies further from zero than this.
create or replace macro t_tails(t, df) as if(
    t ^ 2 > 3 * df / (df + 2),
    beta_fraction(df / (df + t ^ 2), df / 2, 0.5::double),
    1 - beta_fraction(t ^ 2 / (df + t ^ 2), 0.5::double, df / 2)
);

-- The two-sided p-value. Where all units agree exactly it is that of a sign test.
create or replace macro t_test(difference, variance, df) as case
    when df is null then null
    when is_rounding(difference) then 1
    when is_rounding(sqrt(variance)) then 0.5 ^ df
    else t_tails(difference / sqrt(variance), tabled(df))
end;

-- Holm's correction of one p-value, given the list of all in its family.
create or replace macro holm(p, family) as if(p is null, null, least(1, list_max(list_transform(
    list_sort(family, 'ASC', 'NULLS LAST'),
    lambda smaller, i: if(smaller <= p, smaller * (list_count(family) - i + 1), 0)
))));
