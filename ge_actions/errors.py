from __future__ import annotations

from typing import Any


class QualityWarning(UserWarning):
    """Something that a pipeline's owner should know, and that does not stop the pipeline."""


class DeliveryError(Exception):
    """A request did not take effect."""


class Unreachable(DeliveryError):
    """No usable answer came. The same request may work later."""


class Refused(DeliveryError):
    """The server understood the request and said no."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status

    @property
    def permanent(self) -> bool:
        """Whether the content is at fault. A wrong token or URL can be mended, and the content sent again."""
        return self.status in (400, 413, 422)


class Hold(Exception):
    """The gate said that the pipeline must not go on. `answer` is its whole reply."""

    def __init__(self, answer: dict[str, Any]) -> None:
        super().__init__(answer)
        self.answer = answer

    def __str__(self) -> str:
        return "held by the quality gate: " + " ".join(reason["message"] for reason in self.answer["reasons"])


class MalformedResult(ValueError):
    """A document is not a readable GX result. The message names the place, and never quotes data."""


class CannotProfile(ValueError):
    """A file, table or column cannot be measured. The message names it, and never quotes data or a password."""
