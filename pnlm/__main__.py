import sys

from pnlm.cli import main

sys.exit(main())
