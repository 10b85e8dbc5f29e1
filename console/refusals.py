"""Refusals that the server and the client both know by name."""

from ..errors import UserError


class NeedsConfirmation(UserError):
    """The id is a returning one, or close to another. Start again with `confirmed` if it is right."""


class PilotNeedsConfirmation(NeedsConfirmation):
    """The id has only had pilots. Start again as a `pilot`, or with `confirmed` if real data is meant."""


class AgeNeedsConfirmation(NeedsConfirmation):
    """The id had another age before. Start again with `confirm_age` if this one is right."""


class NotesChanged(UserError):
    """Someone else has saved the session's notes since they were read."""


class NotLoggedIn(UserError):
    pass


class TooManyTries(UserError):
    pass


STATUSES: dict[type[UserError], int] = {
    NotLoggedIn: 401,
    AgeNeedsConfirmation: 428,
    NeedsConfirmation: 409,
    NotesChanged: 412,
    TooManyTries: 429,
}
