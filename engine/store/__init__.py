"""The run file: its DuckDB schema, its writer and its reader."""
