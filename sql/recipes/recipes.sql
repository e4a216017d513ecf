-- Accuracy without white space, with intervals
select run, language, top1, top1_low, top1_high, mrr
from accuracy
where scope = 'non_whitespace'
order by run, top1 desc;

-- The worst tokens, with your own exclusions
set variable excluded_characters = '_(),.;{}';
select run, language, rank, token, hits, occurrences
from token_rankings
where kind = 'worst' and rank <= 5
order by run, language, rank;

-- Confident mistakes
select run, language, target, predicted, count(*) as mistakes
from predictions
where not correct and probability > 0.9
group by run, language, target, predicted
order by mistakes desc
limit 20;

-- Top-5 accuracy, with an interval by file or repository
with units as (
    select
        run,
        language,
        count_if(target_rank <= 5) as hits,
        count(*) as targets,
        count(distinct file_id) as files
    from predictions
    join file_units using (run, language, file_id)
    group by run, language, unit
)
select run, language, sum(hits) / sum(targets) as top5, margin(hits, targets, files) as margin
from units
group by run, language
order by run, language;

-- The hardest files
select run, language, path, top1, predictions
from file_accuracy
join files using (run, language, file_id)
where scope = 'non_whitespace'
order by top1
limit 20;

-- Mistakes where an inner layer had the right token
select run, language, avg(list_contains(layer_ids, target_id)::int) as share_of_mistakes
from predictions
where not correct
group by run, language
order by run, language;

-- The heads with the most null attention
select run, layer, head, avg(null_ratio) as null_ratio
from null_attention_by_head
group by run, layer, head
order by null_ratio desc
limit 20;

-- How often two runs predict the same token
select a.run, b.run as other_run, avg((a.predicted_id = b.predicted_id)::int) as agreement
from predictions as a
join predictions as b using (language, file_id, position)
join runs as run_a on run_a.run = a.run
join runs as run_b on run_b.run = b.run
where a.run < b.run and run_a.tokenizer_fingerprint = run_b.tokenizer_fingerprint
group by a.run, b.run;

-- Why files were left out
select run, language, cause, count(*) as files
from skipped_files
group by run, language, cause
order by files desc;
