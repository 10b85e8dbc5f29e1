"""A lab station for change-blindness studies. Each name is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .analysis.analyse import analyse as analyse
    from .analysis.exchange.archive import archive as archive
    from .analysis.exchange.export import export as export
    from .analysis.exchange.foreign_table import Reading as Reading
    from .analysis.exchange.importing import import_trials as import_trials
    from .analysis.exchange.merging import merge as merge
    from .analysis.power.planning import power as power
    from .controller.controller import Controller as Controller
    from .controller.lab import Lab as Lab
    from .controller.scheduling.policy import Policy as Policy
    from .controller.study import Study as Study
    from .controller.study.creating import create_study as create_study
    from .controller.study.snapshots import restore as restore
    from .controller.study.withdrawal import exclude as exclude
    from .controller.study.withdrawal import withdraw as withdraw
    from .errors import UserError as UserError

_HOMES = {
    "Controller": "controller.controller",
    "Lab": "controller.lab",
    "Policy": "controller.scheduling.policy",
    "Reading": "analysis.exchange.foreign_table",
    "Study": "controller.study",
    "UserError": "errors",
    "analyse": "analysis.analyse",
    "archive": "analysis.exchange.archive",
    "create_study": "controller.study.creating",
    "exclude": "controller.study.withdrawal",
    "export": "analysis.exchange.export",
    "import_trials": "analysis.exchange.importing",
    "merge": "analysis.exchange.merging",
    "power": "analysis.power.planning",
    "restore": "controller.study.snapshots",
    "withdraw": "controller.study.withdrawal",
}

__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
