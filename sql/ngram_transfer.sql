-- One row per run, test language and training language: a Kneser-Ney 5-gram model of one
-- language, on the targets of another.
--
-- language: That of the targets.
-- train_language: That of the counts.
-- bits_per_byte: Pooled over targets.
select
    run,
    language,
    train_language,
    count(*) as files,
    sum(predictions)::bigint as predictions,
    bits_per_byte(sum(loss), sum(bytes)) as bits_per_byte
from stored_ngram_transfer
group by run, language, train_language
