-- One row per run, language and inner layer: the latest `depthlens lens check` of the run's lens.
--
-- kl: KL(model ‖ lens) in nats, on files that the lens was not fitted on.
-- agreement: How often the lens's argmax is the model's.
-- logit_kl: The same for the logit lens.
-- source: The code that the lens was checked on.
-- tokens: How many tokens it was checked on.
-- logit_agreement: How often the logit lens's argmax is the model's.
-- checked_at: When, in UTC.
select run, cards.* exclude (model_fingerprint, lens_fingerprint, model, lens)
from stored_lens_cards as cards
join stored_runs using (model_fingerprint, lens_fingerprint)
qualify checked_at = max(checked_at) over (partition by run, language)
