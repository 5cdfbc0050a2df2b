import sys

from runsift.cli import main

sys.exit(main())
