"""The causal graph of one execution, and its replay.

`execution` chooses the execution and `steps` reads it. `engines`, `semaphores` and `dma` each
propose edges, `latency` finds which of them held each node up, and `graph` puts it all together.
`replay` times the graph again after a change, and `tables` shows it to SQL.
"""
