"""The `troth` command, which on SIGUSR1 writes the number of its tasks to the file named first."""

import asyncio
import signal
import sys
from pathlib import Path

from troth._cli import main

if __name__ == "__main__":
    tasks = Path(sys.argv.pop(1))
    signal.signal(signal.SIGUSR1, lambda *_: tasks.write_text(str(len(asyncio.all_tasks()))))
    main()
