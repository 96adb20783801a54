"""From a user's table to checked arrays.

read_table → Table → select → Rows → Design.matrix, where a Formula says which columns to select.
"""

from reports.inputs.design import Design
from reports.inputs.formula import Formula
from reports.inputs.rows import Column, Rows
from reports.inputs.selection import Kind, select, select_like
from reports.inputs.sources import read_table
from reports.inputs.table import Table

__all__ = ["Column", "Design", "Formula", "Kind", "Rows", "Table", "read_table", "select", "select_like"]
