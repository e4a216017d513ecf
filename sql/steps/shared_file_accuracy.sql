-- One row per ordered pair of runs, shared file and scope: `run`'s row of `file_accuracy`, on the
-- targets that `shared_files` gives.
-- Other columns are as in `file_accuracy`.
--
-- same_tokenizer: Otherwise only `bits_per_byte` in scope `all` can be compared.
-- loss: The summed negative log-probability of the targets, in nats.
-- bytes: The summed length of the targets.
-- null_ratio: The mean of the targets' `deep_null_ratio`.
-- null_weight: The mean of their `deep_null_weight`.
select * exclude (null_ratio, null_weight), null_ratio, null_weight
from shared_accuracy_of('shared_files', 'file_sums')
