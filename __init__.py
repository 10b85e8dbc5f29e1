"""A lab station for flicker change-blindness studies. Each name is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .analysis.analyse import analyse
    from .analysis.exchange.archive import archive
    from .analysis.exchange.export import export
    from .analysis.exchange.foreign_table import Reading
    from .analysis.exchange.importing import import_trials
    from .analysis.exchange.merging import merge
    from .analysis.power.planning import power
    from .controller.controller import Controller
    from .controller.lab import Lab
    from .controller.scheduling.policy import Policy
    from .controller.study import Study
    from .controller.study.creating import create_study
    from .controller.study.snapshots import restore
    from .controller.study.withdrawal import exclude, withdraw
    from .errors import UserError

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

__all__ = [
    "Controller",
    "Lab",
    "Policy",
    "Reading",
    "Study",
    "UserError",
    "analyse",
    "archive",
    "create_study",
    "exclude",
    "export",
    "import_trials",
    "merge",
    "power",
    "restore",
    "withdraw",
]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
