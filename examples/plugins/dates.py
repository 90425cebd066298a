# pontoon-permissions: {}
from datetime import date

from pontoon_plugin import Plugin

plugin = Plugin()


@plugin.tool(effect="read_only")
def days_between(first: date, last: date) -> int:
    """Counts the days from one date to another exactly."""
    return (last - first).days


plugin.run()
