"""The viewer: its HTTP API in routes/, and its pages in static/views/, listed in static/app.js."""
