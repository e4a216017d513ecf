-- One row per language of the thesis: its Table 2 as published. These figures are CodeGPT's, on
-- 512 files of The Stack per language, and come from no run of this warehouse.
--
-- place: The row's place in that table.
-- mrr: As printed. Its size suggests `accuracy.inverse_mean_depth`, not `accuracy.mrr`.
-- resource_level: How much public code the language has, as the thesis classes it.
-- fine_tuned: CodeGPT was fine-tuned on the language.
-- model: The model that the thesis studied.
-- top1: Its share of right predictions.
select
    'CodeGPT' as model,
    place,
    language,
    top1::double as top1,
    mrr::double as mrr,
    resource_level,
    fine_tuned
from (
    values
    (1, 'java', 0.692, 0.1693, 'high', true),
    (2, 'python', 0.6822, 0.1474, 'high', true),
    (3, 'cpp', 0.6452, 0.1155, 'high', false),
    (4, 'go', 0.6794, 0.1235, 'low', true),
    (5, 'kotlin', 0.5825, 0.1176, 'low', false),
    (6, 'julia', 0.6506, 0.1124, 'low', false)
) as published (place, language, top1, mrr, resource_level, fine_tuned)
