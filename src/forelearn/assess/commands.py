"""The commands for users' tables. Nothing heavy is imported until one of them runs."""

import argparse
import math
import sys
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from forelearn.assess.folder import (
    SUMMARY,
    is_our_chart,
    read_summary,
    refuse_overwriting,
    refuse_unwritable,
)
from forelearn.collector import collecting_rarely

if TYPE_CHECKING:
    from forelearn.assess.saved import NewRows, Saved

WORSE_THAN_PROMISED = 3
FILE_HELP = "CSV, TSV, Parquet or a spreadsheet, optionally compressed; - for standard input"


def add_commands(subparsers: Any) -> None:
    for name, add, handler, short, long in [
        (
            "assess",
            _add_assess,
            _assess,
            "say how a table changes, and fit the model to deploy",
            "Compare models on a table's true future, and save the best.",
        ),
        (
            "predict",
            _add_predict,
            _predict,
            "add a saved model's predictions to a table",
            "Write FILE's rows, in their order, with a prediction column.",
        ),
        (
            "forecast",
            _add_forecast,
            _forecast,
            "predict the times after a saved model's last",
            "Write the future times with a prediction and its interval, and draw them.",
        ),
        (
            "update",
            _add_update,
            _update,
            "give a saved model newly labelled rows",
            "Add FILE's rows to the history and update the model. It refits when that is due.",
        ),
        (
            "check",
            _add_new_table,
            _check,
            "score a saved model on newly labelled rows",
            f"The exit status is {WORSE_THAN_PROMISED} if it is worse than promised.",
        ),
    ]:
        parser = subparsers.add_parser(name, help=short, description=long)
        add(parser)
        parser.set_defaults(handler=partial(_run, handler))


def _run(
    handler: Callable[[argparse.Namespace], int | None], args: argparse.Namespace
) -> int | None:
    with collecting_rarely(), warnings.catch_warnings():
        log_once = cache(_log)
        warnings.showwarning = lambda message, *_, **__: log_once(f"Warning: {message}")
        return handler(args)


def _add_assess(parser: argparse.ArgumentParser) -> None:
    columns: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "COL"}
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help=FILE_HELP)
    add("--time", required=True, **columns, help="one column, or a date and then a time of day")
    add("--target", required=True, metavar="COL", help="the column to predict")
    add("--out", required=True, type=Path, metavar="DIR", help="for the report and the model")
    add("--quiet", action="store_true", help="show no progress")

    add = parser.add_argument_group("what to learn").add_argument
    add("--series", **columns, help="the columns that name each series of a panel")
    add("--holidays", nargs="+", metavar="COUNTRY|DATE", help="such as US or ES-MD, or some dates")
    add(
        "--bounds",
        nargs=2,
        type=_bound,
        metavar=("LOW", "HIGH"),
        help="limits that the target cannot pass, such as 0 100, or 0 none",
    )
    add("--features", **columns, help="use just these (default: all but leaks and clocks)")
    add("--drop", **columns, help="leave these out")
    add("--categorical", **columns, help="read these as categories, even if they look numeric")
    add("--threshold", type=_threshold, metavar="NUMBER|median", help="predict target > this")
    add("--task", choices=["classification", "regression"], help="default: from the target")

    add = parser.add_argument_group("how to choose").add_argument
    add(
        "--metric",
        help="rmse (default) or mae; for classes log-loss (default), brier, auc or error",
    )
    add(
        "--model",
        help="save this, not the best: auto, recent, no_time, constant, calendar or fourier",
    )
    add("--horizon", metavar="LENGTH", help="how far ahead it will be used, such as 30d")
    add("--label-delay", default="0", metavar="LENGTH", help="how late labels arrive, such as 36h")

    add = parser.add_argument_group("how to read the file").add_argument
    add("--missing", nargs="+", action="extend", metavar="MARKER", help="such as -200 or '?'")
    add("--time-zone", metavar="ZONE", help="where the data is from, such as Europe/Rome")
    _add_file_options(add)


def _add_file_options(add: Any) -> None:
    add(
        "--time-format",
        metavar="FORMAT",
        help="day-first, month-first, year-first, unix, unix-ms, spreadsheet, number, "
        "or a pattern such as '%%d/%%m/%%Y %%H:%%M'",
    )
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',', to settle 1,234")
    add("--encoding", help="default: UTF-8")
    add("--sheet", metavar="NAME", help="if several sheets have the columns")


def _add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", type=Path, metavar="DIR", help="an assess folder, or a saved model"
    )


def _add_out(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, metavar="OUT.csv", help="or .tsv or .parquet; default: standard output"
    )


def _add_new_table(parser: argparse.ArgumentParser) -> None:
    _add_model(parser)
    parser.add_argument("file", type=Path, metavar="FILE", help=FILE_HELP)
    _add_later_file_options(parser)


def _add_later_file_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "how to read the file, if not as the first was read"
    ).add_argument
    _add_file_options(add)
    add("--allow-mismatch", action="store_true", help="go on even if a column is unlike the past's")


def _add_update(parser: argparse.ArgumentParser) -> None:
    _add_new_table(parser)
    parser.add_argument("--refit", action="store_true", help="refit now, even if it is not due")
    parser.add_argument("--quiet", action="store_true", help="show no progress")


def _add_predict(parser: argparse.ArgumentParser) -> None:
    _add_new_table(parser)
    _add_out(parser)
    parser.add_argument("--probabilities", action="store_true", help="add a column for each class")
    parser.add_argument("--interval", action="store_true", help="add the 90 %% interval's bounds")


def _add_forecast(parser: argparse.ArgumentParser) -> None:
    _add_model(parser)
    add = parser.add_argument
    add(
        "--horizon",
        required=True,
        metavar="LENGTH",
        help="such as 90d or 12mo, or a number of steps",
    )
    _add_out(parser)
    add("--level", type=float, default=0.9, help="what the interval should cover (default: 0.9)")
    add("--chart", type=Path, metavar="OUT.png", help="default: beside the file that --out names")
    add("--features", type=Path, metavar="FILE", help="the future's known features, by time")
    add("--quantiles", nargs="+", type=_levels, metavar="LEVEL", help="such as 0.5 0.95")
    add("--by", nargs="*", metavar="COL", help="total the series, keeping these of their columns")
    add("--every", metavar="LENGTH", help="total over spans, such as 7d or 1mo")
    _add_later_file_options(parser)


def _levels(text: str) -> list[float]:
    try:
        return [float(level) for level in text.strip(",").split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a number such as 0.9, not {text!r}") from None


def _threshold(text: str) -> float | str:
    try:
        if text == "median" or math.isfinite(float(text)):
            return text if text == "median" else float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number or 'median', not {text!r}")


def _bound(text: str) -> float | None:
    try:
        return None if text.lower() == "none" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a number or 'none', not {text!r}") from None


def _log(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _assess(args: argparse.Namespace) -> None:
    progress = _progress(args)
    refuse_unwritable(args.out, args.file)
    progress(f"Reading {args.file}")
    from forelearn.assess.api import assess

    cli_only = ("file", "out", "quiet", "handler")
    options = {
        name: value
        for name, value in vars(args).items()
        if value is not None and name not in cli_only
    }
    if args.holidays and len(args.holidays) == 1 and not args.holidays[0][:1].isdigit():
        options["holidays"] = args.holidays[0]
    assessment = assess(args.file, progress=progress, **options)
    progress("Writing the report")
    assessment.save(args.out)
    print(assessment, f"Report: {args.out / 'report.html'}", sep="\n")


def _file_options(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("time_format", "decimal", "encoding", "sheet")}


def _update(args: argparse.Namespace) -> None:
    from forelearn.assess.updating import update

    options = {"refit": args.refit, "allow_mismatch": args.allow_mismatch, **_file_options(args)}
    print(update(args.model, args.file, progress=_progress(args), **options))


def _progress(args: argparse.Namespace) -> Callable[[str], None]:
    return (lambda message: None) if args.quiet else _log


def _read_new_table(args: argparse.Namespace) -> tuple[Saved, NewRows]:
    from forelearn.assess.saved import Saved

    saved = Saved.open(args.model)
    return saved, saved.read(args.file, args.allow_mismatch, **_file_options(args))


def _write(rows: Any, out: Path | None) -> None:
    from forelearn.tables.writing import write_rows

    write_rows(rows, out)
    if out:
        _log(f"Wrote {len(rows):,} predictions to {out}")


def _predict(args: argparse.Namespace) -> None:
    refuse_overwriting(args.out, args.model, args.file)
    from forelearn.assess.predictions import with_predictions

    saved, rows = _read_new_table(args)
    for note in rows.notes:
        _log(f"Note: {note}")
    _write(with_predictions(saved.model, rows, args.probabilities, args.interval), args.out)


def _forecast(args: argparse.Namespace) -> None:
    refuse_overwriting(args.out, args.model, args.features)
    refuse_overwriting(args.chart, args.model, args.features, name="chart")
    from forelearn.assess.predictions import forecast
    from forelearn.assess.saved import Saved

    saved, future = Saved.open(args.model), None
    if args.features:
        future = saved.read(args.features, args.allow_mismatch, **_file_options(args))
    quantiles = args.quantiles and [level for levels in args.quantiles for level in levels]
    rows = forecast(saved.model, args.horizon, args.level, future, quantiles, args.by, args.every)
    # The past values are not totals, so a chart of totals leaves them out.
    show_past = args.by is None and args.every is None and (args.out or args.chart)
    summary = read_summary(args.model) if show_past and (args.model / SUMMARY).is_file() else {}
    _write(rows, args.out)
    chart = args.chart
    # A pipe or a device has no folder of the user's beside it.
    if chart is None and args.out and args.out.is_file() and args.out.parent != Path("/dev"):
        chart = args.out.with_suffix(".png")
        if chart.exists() and not is_our_chart(chart):
            _log(f"Drew no chart, because {chart} would be replaced. Name a file with --chart.")
            return
    if chart:
        from forelearn.assess.charts import save_forecast

        save_forecast(rows, summary.get("latest", []), args.level, chart)
        _log(f"Drew them in {chart}")


def _check(args: argparse.Namespace) -> int:
    from forelearn.assess.check import check

    result = check(*_read_new_table(args))
    print(result)
    return 0 if result.within else WORSE_THAN_PROMISED
