-- Written by depthlens. In this folder, run: duckdb -init views.sql
-- It shows the results as of its start. For newer ones, run: .read views.sql

create or replace table listings as
select unnest(from_json(content, '{
    "owner": "text", "fault": "text", "files": "map(text, text)", "queries": "map(text, text)"
}'))
from read_text('listings/*.json');

create or replace table refused_runs as
with listed as (
    select unnest(map_keys(files)) as path, unnest(map_values(files)) as sha256 from listings
),

found as (
    select filename as path, sha256(content) as sha256 from read_blob('parts/*/*/*/*.parquet')
),

faults as (
    select parse_path(path)[2] as owner, path || ' is new, missing or damaged' as fault
    from listed
    full join found using (path)
    where listed.sha256 is distinct from found.sha256
        and owner <> '+empty' and not contains(path, '/.')

    union all

    select owner, fault from listings where fault is not null
)

select owner, min(fault) || '. Run `depthlens runs check`, then `.read views.sql`.' as message
from faults
group by owner;

create or replace macro listed_sql(name) as (
    select string_agg(queries[name], ' union all ')
    from listings
    anti join refused_runs using (owner)
);
