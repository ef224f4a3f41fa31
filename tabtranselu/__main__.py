"""``python -m tabtranselu``"""

import sys

from .runners.cli import main

sys.exit(main())
