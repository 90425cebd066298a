"""Write a Pontoon plugin: make a `Plugin`, decorate some functions, and call `run`."""

import os
import sys

# A plugin called calendar.py or json.py must not hide the module of that name.
if "__file__" in vars(sys.modules["__main__"]):
    sys.path.sort(key=lambda it: it == os.path.dirname(os.path.realpath(sys.argv[0])))

from ._pipe import Context, PluginError
from ._plugin import Plugin, ToolOutput
from ._schema import Secret
from .messages import Completion, Hit, Json, Message, Page, Passage, Query, Read, Task

__all__ = [
    "Completion",
    "Context",
    "Hit",
    "Json",
    "Message",
    "Page",
    "Passage",
    "Plugin",
    "PluginError",
    "Query",
    "Read",
    "Secret",
    "Task",
    "ToolOutput",
]
