"""A viewer's names of blocks, as the tables that SQL views take them from."""

from blockwatt.analysis.run.code import Code

name_tables = Code.names_as_stored
