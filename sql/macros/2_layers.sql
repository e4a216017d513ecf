-- The deep layers are L/2 to L.
create or replace macro first_deep_layer(layers) as (layers + 1) // 2;
create or replace macro is_deep(layer, layers) as layer >= first_deep_layer(layers);
create or replace macro deep_entries(per_layer) as per_layer[first_deep_layer(len(per_layer)):];

-- The variance of one prediction's sampled null ratios over the deep layers.
create or replace macro own_variance(null_rows, context_length) as
    list_var_samp(deep_entries(null_rows)) / context_length / context_length;

-- Draw `size` of `n` lists without replacement and average them entry by entry. This is the root
-- mean square, over all such draws, of that average's SD. `variance` is the variance of the
-- average of all `n` lists, and `own_variance` the mean of each list's own.
create or replace macro subsample_sd(size, n, variance, own_variance) as case
    when n >= size and variance is not null
        then sqrt(greatest(0, variance + (own_variance - variance) * (n - size) / size / (n - 1)))
end;
