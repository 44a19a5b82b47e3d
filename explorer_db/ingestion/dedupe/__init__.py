"""Keeps each recording once, whatever the number of files and formats that hold it.

`matching` finds the duplicates and `removal` deletes them. `captures` does the same for
sources that are opened together.
"""
