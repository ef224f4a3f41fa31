"""A model that is slow, or fails on seed 1, as the environment says."""

import ctypes
import faulthandler
import os
import signal
import time
from pathlib import Path

from sklearn.ensemble import ExtraTreesClassifier


class Moody(ExtraTreesClassifier):
    def __init__(self, max_depth=3, random_state=None):
        super().__init__(3, max_depth=max_depth, random_state=random_state)

    def fit(self, X, y):
        if log := os.environ.get("MOODY_LOG"):
            with Path(log).open("a") as file:
                file.write(f"{os.getpid()}\n")
        time.sleep(float(os.environ.get("MOODY_SECONDS", 0)))
        mood = os.environ.get("MOODY") if self.random_state == 1 else None
        if mood == "raise":
            raise RuntimeError("not today")
        if mood == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if mood == "crash":
            faulthandler.disable()
            ctypes.string_at(0)
        if mood == "hang":
            time.sleep(60)
        return super().fit(X, y)
