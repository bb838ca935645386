"""DuckDB: the same results from SQL, with no Python function."""

import os

import duckdb

from benchmarks.engines import CORES, arguments
from benchmarks.workloads import SESSION_GAP

job, files, output = arguments()
LINES = f"{files}, delim='\t', header=false, quote='', escape='', auto_detect=false"
QUERIES = {
    "wordcount": f"""
        SELECT k, count(*) FROM (
            SELECT unnest(string_split(line, ' ')) k
            FROM read_csv({LINES}, columns={{line: 'VARCHAR'}})
        ) GROUP BY k ORDER BY k""",
    "sort": f"FROM read_csv({LINES}, columns={{k: 'VARCHAR', v: 'VARCHAR'}}) ORDER BY k",
    "sessions": f"""
        SELECT k, count(*) FILTER (gap IS NULL OR gap > {SESSION_GAP}) FROM (
            SELECT "user" k, ts - lag(ts) OVER (PARTITION BY "user" ORDER BY ts) gap
            FROM read_ndjson({files}, columns={{"user": 'VARCHAR', ts: 'BIGINT'}})
        ) GROUP BY k ORDER BY k""",
}
os.makedirs(output)
database = duckdb.connect(config={"threads": CORES, "autoinstall_known_extensions": False})
as_text = "FORMAT csv, DELIMITER '\t', HEADER false, QUOTE ''"
database.sql(f"COPY ({QUERIES[job]}) TO '{output}/part-0' ({as_text})")
