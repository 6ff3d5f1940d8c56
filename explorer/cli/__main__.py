"""`python -m explorer.cli`, for where `explorer` is not on the path."""

import sys

from explorer.cli import main

sys.exit(main())
