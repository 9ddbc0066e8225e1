"""The commands that the wheel puts on the PATH.

They are outside the package so that they start without importing NumPy.
"""

import os
import signal
import sys
from functools import partial
from typing import NoReturn


def _become(name: str) -> NoReturn:
    """Hands the process to the one program, which acts on the name it is given."""
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "forsyde/bin/forsyde")
    os.execv(program, [name, *sys.argv[1:]])


forsyde = partial(_become, "forsyde")
forsyde_lsp_server = partial(_become, "forsyde-lsp-server")
forsyde_opt = partial(_become, "forsyde-opt")
forsyde_translate = partial(_become, "forsyde-translate")
f2cc = partial(_become, "f2cc")
