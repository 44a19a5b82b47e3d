"""Small tools that every layer uses: SQL text, units, arrays, connections and cancellation."""
