"""The CSS of an SVG, resolved element by element."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from xml.etree.ElementTree import Element

from ...errors import UserError

Style = dict[str, str]

MAX_COMPARISONS = 2_000_000  # of an element with a selector that may match it


def styles(root: Element, name: str) -> Iterator[tuple[Element, Style]]:
    """What style sheets, and then its own style attribute, say of each element."""
    if sheet := " ".join(element.text or "" for element in root.iterfind(".//{*}style")):
        import cssselect2
        import tinycss2

        matcher, comparisons = cssselect2.Matcher(), 0
        classes = Counter(each for element in root.iter() for each in element.get("class", "").split())
        elements = sum(1 for _ in root.iter())
        for rule in tinycss2.parse_stylesheet(sheet, skip_comments=True, skip_whitespace=True):
            try:
                selectors = cssselect2.compile_selector_list(rule.prelude) if rule.type == "qualified-rule" else []
            except cssselect2.SelectorError:
                continue  # CSS ignores a rule that it cannot read
            for selector in selectors:
                comparisons += 1 if selector.id else classes[selector.class_name] if selector.class_name else elements
                if comparisons > MAX_COMPARISONS:
                    raise UserError(
                        f"{name} is over the limits for an SVG: its style sheet needs {MAX_COMPARISONS:,} comparisons "
                        "or more. Save it with plain attributes, or export it as a PNG."
                    )
                matcher.add_selector(selector, _declarations(tinycss2.serialize(rule.content)))
        for wrapper in cssselect2.ElementWrapper.from_xml_root(root).iter_subtree():
            for *_, style in matcher.match(wrapper):
                yield wrapper.etree_element, style
    for element in root.iter():
        if "style" in element.attrib:
            yield element, _declarations(element.attrib["style"])


@lru_cache(maxsize=1024)
def _declarations(text: str) -> Style:
    import tinycss2

    return {
        each.lower_name: tinycss2.serialize(each.value).strip()
        for each in tinycss2.parse_blocks_contents(text, skip_comments=True)
        if each.type == "declaration" and re.fullmatch("[a-z][a-z-]*", each.lower_name) and each.lower_name != "href"
    }
