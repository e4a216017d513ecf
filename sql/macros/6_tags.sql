-- Each drawn file's tags. Of one tag's patterns, the last that matches a path decides.
create or replace macro tags_of(drawn_files, patterns) as table
select run, language, file_id, unnest(tags) as tag from query_table(drawn_files)

union

select run, language, file_id, tag
from query_table(drawn_files) as drawn
join query_table(patterns) as pattern using (run)
where regexp_matches(path, regex)
group by run, language, file_id, tag
having arg_max(applies, place);
