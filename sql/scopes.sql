-- One row per scope. A prediction is in a scope when its `tier` is at least `lowest_tier`.
--
-- lowest_tier: The scope has the targets of this tier and above.
select *
from (values ('all', 0), ('non_whitespace', 1), ('non_excluded', 2)) as scopes (scope, lowest_tier)
