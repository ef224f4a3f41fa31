"""The warning that commands print when they write a model that holds training rows."""

from ...deploy.predictor import Predictor


def privacy(predictor: Predictor) -> list[str]:
    """Return the lines to print: none for a model that holds no rows."""
    if not predictor.rows_held:
        return []
    return [
        f"The file holds {predictor.rows_held:,} training rows, so guard it as you do the table. "
        "The default recipe holds none."
    ]
