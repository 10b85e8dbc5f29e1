"""Runs the benchmarks. Each is a module with a `TITLE` and a `run()` that returns its section, method included."""

import importlib
import re
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "benchmarks.md"


def publish(name: str, title: str, body: str) -> None:
    section = f"<!-- {name} -->\n## {title}\n\n`./run bench {name}`\n\n{body.strip()}\n<!-- end -->\n"
    page = PAGE.read_text(encoding="utf-8")
    page, replaced = re.subn(rf"<!-- {name} -->\n.*?<!-- end -->\n", lambda _: section, page, flags=re.DOTALL)
    PAGE.write_text(page if replaced else f"{page}\n{section}", encoding="utf-8")


def main() -> None:
    known = [path.stem.removeprefix("bench_") for path in sorted(HERE.glob("bench_*.py"))]
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"No benchmark is called {', '.join(sorted(unknown))}. Choose from: {', '.join(known)}.")
    for name in sys.argv[1:] or known:
        started = time.monotonic()
        module = importlib.import_module(f"benchmarks.bench_{name}")
        body = module.run()
        print(f"## {module.TITLE} ({time.monotonic() - started:.0f} s)\n\n{body}\n", flush=True)
        publish(name, module.TITLE, body)


if __name__ == "__main__":
    main()
