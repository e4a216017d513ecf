-- One row per target token. Lists hold one entry per layer.
--
-- position: The target's 0-based index in `files.token_ids`.
-- context_length: How many tokens the model saw before the target, a start token included.
-- depth: The first layer from which every layer predicts the final token.
-- first_depth: The first layer that predicts the final token.
-- probability: The model's probability for the token that it predicted.
-- target_logprob: The natural log-probability of the true token.
-- target_rank: The true token's rank, from 1.
-- layer_ids: Each layer's argmax: through the lens, and for the last layer the model's own.
-- null_heads: The head drawn in each layer, from 0.
-- null_rows: How many of that head's context rows put `null_threshold` on the first token.
-- null_ratios: null_rows / context_length.
-- null_weights: That head's attention from the predicting row to the first token.
-- deep_null_ratio: The mean null ratio of all heads in the deep layers.
-- deep_null_weight: The mean null weight of all heads in the deep layers.
-- lexeme_piece: 0 where the target begins a lexeme, then 1, 2, … for its continuations.
-- lexeme_pieces: How many tokens the lexeme has.
-- lexeme_in_context: The same lexeme occurred earlier in what the model saw.
-- tier: 0 for white space, 1 for other excluded tokens, 2 for the rest. See `scopes`.
-- target: The true token.
-- target_id: Its number in the vocabulary.
-- target_bytes: Its length in UTF-8.
-- predicted: The token that the model found most probable.
-- predicted_id: Its number in the vocabulary.
select
    *,
    list_transform(null_rows, lambda counted: counted / context_length) as null_ratios,
    token_tier(target) as tier
from stored_predictions
