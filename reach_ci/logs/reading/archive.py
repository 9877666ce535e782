"""Find the folder that a log's files are moved to, as by logrotate's `olddir`."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

from reach_ci.logs.reading.cursor import Mark
from reach_ci.logs.reading.listings import Listings
from reach_ci.logs.reading.log_file import LogFile
from reach_ci.logs.reading.naming import base_name
from reach_ci.logs.reading.rotation import fitting_marks

_LOGROTATE_FILES = ("/etc/logrotate.conf", "/etc/logrotate.d/*")
_OLDDIR = re.compile(r"""(?m)^[ \t]*+olddir[ \t=]++["']?([^\n"']+)""")
_MOST_FOLDERS = 500


def find_archive(name: str, folder: str, lost: Sequence[Mark], listings: Listings) -> str:
    """The folder with a file that holds what was read up to one of the `lost` marks, if there is one."""
    inodes = {mark.inode for mark in lost}
    for candidate in islice((each for each in _candidates(folder) if each != folder), _MOST_FOLDERS):
        found = listings.relatives(name, [candidate], inodes)
        # A folder with a live file of this name is another log's, however alike their first lines are.
        if found.get(os.path.join(candidate, base_name(name)), lost[0].inode) not in inodes:
            continue
        for path in found:
            with suppress(OSError), closing(LogFile(path, is_live=False, is_named=False)) as file:
                if any(fitting_marks([file], lost)):
                    return candidate
    return ""


def _candidates(folder: str) -> Iterator[str]:
    """Those that logrotate's settings name, those inside the log's folder, and those beside and above it."""
    for path in (path for pattern in _LOGROTATE_FILES for path in glob.glob(pattern)):
        with suppress(OSError):
            named = _OLDDIR.findall(Path(path).read_text(errors="replace"))
            yield from (os.path.normpath(os.path.join(folder, each.strip())) for each in named)
    above = os.path.dirname(folder)
    for place, pattern in ((folder, "*/"), (above, "*/"), (above, f"*/{glob.escape(os.path.basename(folder))}/")):
        yield from map(os.path.normpath, glob.iglob(os.path.join(glob.escape(place), pattern)))
