"""Draws a table's ratios to another tool as SVG. Run by itself, it reads Markdown on stdin."""

import math
import re
import sys
from html import escape

LEFT, WIDTH, ROW, TOP = 290, 380, 24, 34
STYLE = (
    "text{font:13px sans-serif;fill:#222}.grid{stroke:#ccc}.bar{fill:#2a78b8}"
    ".target{stroke:#222;stroke-width:2}"
)


def draw(lines):
    cells = (line.strip("| \n").split(" | ") for line in lines)
    times = re.compile(r"([\d.]+)× (?:less|more)")
    rows = [
        (row[0], float(times.match(row[3])[1]), float(times.match(row[4])[1]))
        for row in cells
        if len(row) == 5 and times.match(row[3]) and times.match(row[4])
    ]
    most = max([100, *(ratio for _, ratio, _ in rows)])
    bottom = TOP + ROW * len(rows)

    def x(ratio):
        return round(LEFT + WIDTH * math.log(max(ratio, 1), most))

    def text(at, y, words, anchor):
        return f'<text x="{at}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'

    title = "Times better than its peer, on a log scale. A mark is a target."
    parts = ['<rect width="100%" height="100%" fill="#fff"/>', text(10, 20, title, "start")]
    for tick in (1, 2, 5, 10, 20, 50, 100):
        parts.append(f'<path class="grid" d="M{x(tick)} {TOP}V{bottom}"/>')
        parts.append(text(x(tick), bottom + 16, f"{tick}×", "middle"))
    for number, (figure, ratio, target) in enumerate(rows):
        y = TOP + ROW * number
        parts += [
            text(LEFT - 8, y + 16, figure, "end"),
            f'<rect class="bar" x="{LEFT}" y="{y + 4}" width="{x(ratio) - LEFT}" height="16"/>',
            f'<path class="target" d="M{x(target)} {y + 2}v20"/>',
            text(x(max(ratio, target)) + 6, y + 16, f"{ratio}×", "start"),
        ]
    size = f'width="{LEFT + WIDTH + 60}" height="{bottom + 26}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size}><style>{STYLE}</style>'
    return "\n".join([head, *parts, "</svg>\n"])


if __name__ == "__main__":
    sys.stdout.write(draw(sys.stdin))
