"""A page as the output of a notebook's cell."""

from html import escape

from explorer_db.common.escape import printable
from explorer_db.render.html.page import asset

# A frame takes its `prefers-color-scheme` from its element's `color-scheme`. A notebook that is not
# trusted drops the style and the frame, which uncovers the text.
STYLE = """<style>
[data-jp-theme-light="true"] .explorer-db, .vscode-light .explorer-db { color-scheme: light }
[data-jp-theme-light="false"] .explorer-db, .vscode-dark .explorer-db { color-scheme: dark }
.explorer-db iframe { width: 100%; border: 0; resize: vertical }
.explorer-db iframe + pre { display: none }
</style>"""
# Without the last two, a notebook would read the dollar signs in a name as TeX.
CLASSES = "explorer-db tex2jax_ignore mathjax_ignore"
# A page that is much higher than a screen scrolls in its frame.
_FIT = (
    "const { port1, port2 } = (this.channel = new MessageChannel());"
    " port1.onmessage = ({ data }) => (this.height = data > 1300 ? 800 : data);"
    " this.contentWindow.postMessage('fit', '*', [port2])"
)


def framed(page: str, plain: str) -> str:
    """Return a page inside a frame, so that it and a notebook cannot affect each other.

    The frame takes the page's height. `plain` is shown where frames are not.
    """
    # The page's policy holds only for what follows it.
    page = page.replace("<head>", f"<head>\n<script>{asset('fit.js')}</script>", 1)
    attributes = f'sandbox="allow-scripts allow-downloads" height="480" onload="{escape(_FIT)}"'
    frame = f'<iframe {attributes} srcdoc="{escape(page)}"></iframe>'
    return f'<div class="{CLASSES}">{STYLE}{frame}<pre>{escape(printable(plain))}</pre></div>'
