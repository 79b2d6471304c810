"""Events that are kept on disk, each with its best picture and its clip."""

from edgekde.history.database import HistoryError
from edgekde.history.index import History, StoredEvent, StoredFile

__all__ = ["History", "HistoryError", "StoredEvent", "StoredFile"]
