-- A letter for each layer but the first: `y` where its guess is that of the layer before.
create or replace macro agreements(layer_ids) as list_aggregate(
    [if(layer_ids[k] = layer_ids[k - 1], 'y', 'n') for k in range(2, len(layer_ids) + 1)],
    'string_agg',
    ''
);

-- The first layer that ends `patience` equal guesses in a row, or else the last layer.
create or replace macro exit_layer(agreements, patience) as coalesce(
    nullif(strpos(agreements, repeat('y', patience - 1)), 0) + patience - 1,
    strlen(agreements) + 1,
    1
);

-- Sweeps store sums by the default tiers, so with other excluded characters they lose that scope.
create or replace macro is_stored_scope(scope) as
    scope <> 'non_excluded' or excluded_characters() = default_excluded_characters();

-- An aggregate over a sweep's orders of the heads: the margin of their mean. One order has none.
create or replace macro margin_of_orders(outcome) as
    coalesce(half_width(var_pop(outcome) / count(outcome), freedom(1)), 0);

-- An `estimate` whose interval also allows for a second, independent margin.
create or replace macro widened(ci, other_margin) as {
    'mean': (ci).mean,
    'low': (ci).mean - sqrt(((ci).high - (ci).mean) ^ 2 + other_margin ^ 2),
    'high': (ci).mean + sqrt(((ci).high - (ci).mean) ^ 2 + other_margin ^ 2)
};
