"""What the commands say of a file that holds training rows."""

from ...deploy.predictor import Predictor


def privacy(predictor: Predictor) -> list[str]:
    if not (rows := predictor.rows_held):
        return []
    return [
        f"The file holds {rows:,} training rows, so guard it as you do the table. "
        "The default recipe holds none."
    ]
