"""Running `python -m pnlm` is the same as running the command `pnlm`."""

import sys

from pnlm.cli import main

sys.exit(main())
