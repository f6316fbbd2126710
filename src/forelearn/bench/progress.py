"""The one line that a run keeps up to date."""

import os
import sys
import threading

from tqdm import tqdm

SECONDS_BETWEEN_DRAWINGS = 0.25


class Progress:
    """Shows how many jobs are `done` and which are `running`, as the caller sets them."""

    def __init__(self, total: int) -> None:
        self.total, self.done = total, 0
        self.running: list[str] = []
        # Some terminals, such as a container's, give their size as zero.
        columns = os.get_terminal_size(sys.stderr.fileno()).columns
        layout = (
            f"|{{bar:{min(20, (columns or 80) // 5)}}}| {{n}}/{{total}} jobs  {{elapsed}}  {{desc}}"
        )
        size = {"dynamic_ncols": True} if columns else {"ncols": 79, "nrows": 24}
        self._bar = tqdm(total=total, leave=False, bar_format=layout, **size)
        self._closed = threading.Event()
        self._painter = threading.Thread(target=self._paint, daemon=True)
        self._painter.start()

    @staticmethod
    def say(text: str) -> None:
        """Write above the bar, if there is one."""
        tqdm.write(text, file=sys.stderr)

    def close(self) -> None:
        self._closed.set()
        self._painter.join()
        self._bar.close()

    def _paint(self) -> None:
        while not self._closed.wait(SECONDS_BETWEEN_DRAWINGS):
            first, *others = self.running or [""]
            self._bar.n = self.done
            self._bar.set_description_str(first + f" (+{len(others)})" * bool(others))
