"""Show a report's page in a notebook."""

import html


def framed(page: str) -> str:
    """A whole page, kept apart from the notebook's own styles."""
    style = "width:100%;height:42rem;border:0"
    return f'<iframe srcdoc="{html.escape(page)}" style="{style}"></iframe>'
