"""The queries that rank entities. Trained models depend on these numbers.

A statement has one large join, count or sort: with several, DuckDB can't keep to its memory limit.
"""

from .records import TYPICAL_VIEWS, Match

_NAME = "key BIGINT, bits INTEGER, spacing INTEGER"
_ALIAS = f"text TEXT, links DOUBLE, is_redirect BOOLEAN, {_NAME}"
TABLES = f"""
CREATE TABLE entities (row INTEGER, id TEXT, title TEXT, description TEXT, qid TEXT, views DOUBLE);
CREATE TABLE titles (row INTEGER, {_NAME});
CREATE TABLE given_aliases (row INTEGER, id TEXT, {_ALIAS});
CREATE TABLE aliases (row INTEGER, {_ALIAS});  -- row is the entity's
"""
REPEATED_IDS = """
SELECT id, row FROM entities
SEMI JOIN (SELECT id FROM entities GROUP BY id HAVING count(*) > 1) USING (id)
"""
UNKNOWN_IDS = "SELECT id, row FROM given_aliases ANTI JOIN entities USING (id)"
NUMBER_ALIASES = """
INSERT INTO aliases
SELECT entities.row, given_aliases.* EXCLUDE (row, id) FROM given_aliases JOIN entities USING (id);
DROP TABLE given_aliases
"""
LINK_TOTALS = """
CREATE TABLE totals AS SELECT row, sum(links + 1) AS total FROM aliases GROUP BY row;
CREATE TABLE counted AS
SELECT row, views, coalesce(total, 0) AS entity_links FROM entities LEFT JOIN totals USING (row)
"""
# Unknown is not unpopular: missing views come from a line fitted to the known ones.
VIEWS_FIT = f"""
SELECT coalesce(avg(ln(1 + views)), ln({TYPICAL_VIEWS})) AS y,
       greatest(0, least(1, regr_slope(ln(1 + views), ln(1 + entity_links)))) AS slope,
       coalesce(avg(ln(1 + entity_links)), 0) AS x
FROM counted WHERE views IS NOT NULL
"""
POPULARITY = """
CREATE TABLE popularity AS
SELECT row, entity_links, coalesce(views, round(exp(? + ? * (ln(1 + entity_links) - ?)))) AS views
FROM counted
"""
LANGUAGE = r"""
SELECT CASE WHEN 2 * count_if(regexp_matches(title, '\p{Han}')) > count(*) THEN 'zh' ELSE 'en' END
FROM entities
"""
# Each entity's row, then a row for each of its aliases. Unlike a list(), a sort can use the disk.
RECORDS = """
SELECT row, id, title, description, qid, views, text, links, is_redirect
FROM (FROM entities UNION ALL BY NAME SELECT row, text, links, is_redirect FROM aliases)
ORDER BY row, text NULLS FIRST, links, is_redirect
"""
RANK = f"""
CREATE TABLE merged AS
SELECT key, row, bit_or(bits) AS bits, bit_or(spacing) AS spacing, sum(links) AS links
FROM (
    SELECT row, key, bits, spacing, 0 AS links FROM titles
    UNION ALL
    SELECT row, key, bits, spacing, links FROM aliases
) GROUP BY key, row;
CREATE TABLE postings AS
SELECT key, row AS entity, bits AS "match", spacing, links, entity_links, views,
       (ln(1 + views) + 0.5 * ln(1 + entity_links) + 1.5 * ln(1 + links) + CASE
           WHEN bits & {Match.TITLE:d} THEN 8
           WHEN bits & {Match.ALIAS | Match.REDIRECT:d} THEN 6
           WHEN bits & {Match.UNQUALIFIED:d} THEN 4
           WHEN bits & {Match.FIRST_WORDS | Match.LAST_WORDS:d} THEN 0
           ELSE -2
       END)::FLOAT AS rank
FROM merged JOIN popularity USING (row);
DROP TABLE merged
"""
POSTINGS = "FROM postings ORDER BY key, rank DESC, entity"


def first_faults(faulty_rows: str, count: int) -> str:
    """The first ids among `faulty_rows`, each with its first rows and the number of such ids."""
    return f"""
    WITH faulty AS ({faulty_rows}), firsts AS (
        SELECT id, min(row) AS first, count(*) OVER () AS total
        FROM faulty GROUP BY id ORDER BY first LIMIT {count}
    )
    SELECT id, min(row, {count}), total FROM firsts JOIN faulty USING (id)
    GROUP BY id, first, total ORDER BY first
    """
