"""Progress bars on standard error, drawn only at a terminal."""

import contextlib
from collections.abc import Callable, Iterator

import rich.console
import rich.markup
import rich.progress


@contextlib.contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yields a function that takes the amount of work just done."""
    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(
        rich.progress.TextColumn("{task.description}"),
        rich.progress.BarColumn(),
        rich.progress.MofNCompleteColumn() if total else rich.progress.TextColumn(""),
        rich.progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task(rich.markup.escape(description), total=total)
        yield lambda amount: bar.advance(task, amount)
