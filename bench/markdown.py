"""Tables and numbers as Markdown."""

from collections.abc import Iterable, Sequence


def table(header: Sequence[str], body: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    rows = [header, *body]
    if len(rows) == 1:
        return ""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        [
            cell.ljust(width) if column < text_columns else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        for row in rows
    ]
    ends = ["-" if column < text_columns else ":" for column in range(len(widths))]
    lines.insert(1, [end.rjust(width, "-") for end, width in zip(ends, widths, strict=True)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if abs(value) >= 10 else f"{value:.1f}"
