"""Bar charts side by side, as one SVG."""

from collections.abc import Iterator, Mapping
from html import escape

LABELS, PANEL, ROW, TOP = 130, 250, 24, 62
# The room to the right of the longest bar, for its figure.
FIGURE = 70


def bars(title: str, panels: Mapping[str, Mapping[str, float]], ours: str) -> str:
    """Each panel has the same rows, and all share one linear scale from zero."""
    return "\n".join(_elements(title, panels, ours)) + "\n"


def _elements(title: str, panels: Mapping[str, Mapping[str, float]], ours: str) -> Iterator[str]:
    names = list(next(iter(panels.values())))
    width, height = LABELS + PANEL * len(panels), TOP + ROW * len(names) + 10
    scale = (PANEL - FIGURE) / max(max(values.values()) for values in panels.values())
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13" fill="#1f2328">'
    )
    yield f"<title>{escape(title)}</title>"
    yield '<rect width="100%" height="100%" fill="#fff"/>'
    yield _text(12, 24, title, 'font-size="15" font-weight="bold"')
    for row, name in enumerate(names):
        yield _text(LABELS - 8, TOP + ROW * row + 14, name, 'text-anchor="end"')
    for column, (heading, values) in enumerate(panels.items()):
        x = LABELS + PANEL * column
        yield _text(x, TOP - 10, heading, 'font-weight="bold"')
        for row, name in enumerate(names):
            y, length = TOP + ROW * row, values[name] * scale
            colour = "#0969da" if name == ours else "#afb8c1"
            yield f'<rect x="{x}" y="{y}" width="{length:.1f}" height="18" fill="{colour}"/>'
            yield _text(x + length + 5, y + 14, f"{values[name]:,.0f}")
    yield "</svg>"


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'
