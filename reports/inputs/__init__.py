"""From a user's table to checked arrays.

read_table → Table → select → Rows → Design.matrix, where a Formula says which columns to select.
"""

from reports.inputs.design import Design
from reports.inputs.files.sources import read_table
from reports.inputs.formula import Formula
from reports.inputs.new_rows import select_like
from reports.inputs.rows import Column, Rows
from reports.inputs.selection import select
from reports.inputs.table import Reading, Table
from reports.inputs.values import Kind

__all__ = ["Column", "Design", "Formula", "Kind", "Reading", "Rows", "Table", "read_table", "select", "select_like"]
