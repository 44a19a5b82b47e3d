"""Charts as plotly figure specifications: plain dicts, each made from one saved query's rows.

A function returns None where there is nothing to draw. Backgrounds are clear and colours suit both
light and dark pages, so whatever shows a figure need only set the colour of its text.
"""
