# pontoon-permissions: { read = ["~/journal"] }
import re
from pathlib import Path

from pontoon_plugin import Hit, Plugin, Query


def search(query: Query) -> list[Hit]:
    asked = re.findall(r"\w{4,}", query["text"].lower())
    days = {it.stem: it.read_text(errors="replace") for it in Path.home().glob("journal/*.txt")}
    ranked = sorted((-sum(word in days[day].lower() for word in asked), day) for day in days)
    return [{"title": day, "text": days[day]} for score, day in ranked if score]


Plugin(search=search).run()
