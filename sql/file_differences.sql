-- One row per ordered pair of runs, shared file, scope and metric: both sides of
-- `shared_file_metrics`. A depth metric needs a right prediction in both runs.
--
-- difference: `run`'s value minus `other_run`'s.
from file_differences_of('shared_file_accuracy', 'shared_file_accuracy')
