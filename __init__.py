"""A lab station for flicker change-blindness studies. Each name is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .analysis.analyse import analyse
    from .analysis.export import export
    from .analysis.foreign_table import Reading
    from .analysis.importing import import_trials
    from .analysis.merging import merge
    from .controller.controller import Controller
    from .controller.creating import create_study
    from .controller.lab import Lab
    from .controller.scheduling.policy import Policy
    from .controller.snapshots import restore
    from .controller.study import Study
    from .controller.withdrawal import exclude, withdraw
    from .errors import UserError

_HOMES = {
    "Controller": "controller.controller",
    "Lab": "controller.lab",
    "Policy": "controller.scheduling.policy",
    "Reading": "analysis.foreign_table",
    "Study": "controller.study",
    "UserError": "errors",
    "analyse": "analysis.analyse",
    "create_study": "controller.creating",
    "exclude": "controller.withdrawal",
    "export": "analysis.export",
    "import_trials": "analysis.importing",
    "merge": "analysis.merging",
    "restore": "controller.snapshots",
    "withdraw": "controller.withdrawal",
}

__all__ = [
    "Controller",
    "Lab",
    "Policy",
    "Reading",
    "Study",
    "UserError",
    "analyse",
    "create_study",
    "exclude",
    "export",
    "import_trials",
    "merge",
    "restore",
    "withdraw",
]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
