"""The archive's R script, which refits the report's model of detection times with lme4."""

import re
from collections.abc import Iterable
from pathlib import Path

from ...files import PRIVATE
from ...model.difficulty.terms import SHORTEST_S
from ...stimuli.reading.pairs import unused
from ...tables.writing import write_table
from ..statistics.designed import Designed
from ..statistics.factorial import Component

SCRIPT_FILE, ROWS_FILE = "effects.R", "effects-trials.csv"
_COLUMNS = ("trial", "person", "scene", "pair", "position", "time_s", "found")
_WORDS_OF_R = "if else repeat while function for in next break true false null inf nan na"

_SCRIPT = """\
# Refits the report's main effects. Run it in this folder, with: Rscript effects.R
library(lme4)
options(contrasts = c("contr.sum", "contr.poly"), width = 120)

# The trials of trials.csv that say how long a search took, after exclusions and screening.
trials <- read.csv("{rows_file}")
{factors}model <- y ~ {fixed} +
  {random}

# A trial whose change was not found lasted at least time_s. lme4 cannot censor, so such times are drawn again and
# again from what the other trials predict for them, and the fits are pooled by Rubin's rules.
limit <- trials$y <- log(trials$time_s)
cut <- trials$found == 0
fits <- list()
control <- lmerControl(calc.derivs = FALSE, check.nobs.vs.nlev = "ignore", check.nobs.vs.nRE = "ignore")
set.seed(1)
for (round in seq_len(if (any(cut)) 50 else 1)) {{
  fit <- suppressMessages(lmer(model, trials, control = control))
  if (round > 10 || !any(cut)) fits <- c(fits, fit)
  leverage <- hatvalues(fit)
  mu <- (fitted(fit) - leverage * trials$y) / (1 - leverage)
  sd <- sigma(fit) / sqrt(1 - leverage)
  above <- runif(nrow(trials)) * pnorm(limit, mu, sd, lower.tail = FALSE)
  trials$y[cut] <- qnorm(above, mu, sd, lower.tail = FALSE)[cut]
}}
draws <- do.call(rbind, lapply(fits, fixef))
covariance <- Reduce(`+`, lapply(fits, function(each) as.matrix(vcov(each)))) / length(fits)
if (length(fits) > 1) covariance <- covariance + (1 + 1 / length(fits)) * cov(draws)

# Each level against its factor's first, over the levels of the other factors alike. `se` is of the ratio's logarithm.
effect <- function(name, level, in_report, se_in_report) {{
  levels <- levels(trials[[name]])
  coding <- contr.sum(length(levels))
  term <- attr(model.matrix(fit), "assign") == match(name, attr(terms(fit), "term.labels"))
  weights <- replace(numeric(ncol(draws)), term, coding[level, ] - coding[1, ])
  ratio <- exp(sum(weights * colMeans(draws)))
  se <- sqrt(drop(weights %*% covariance %*% weights))
  data.frame(factor = name, level = levels[level], reference = levels[1], ratio, se, in_report, se_in_report)
}}
print(cbind(estimate = colMeans(draws), se = sqrt(diag(covariance))), digits = 3)
print(VarCorr(fit), digits = 3)
{effects}"""


def write_r_script(folder: Path, designed: Designed) -> None:
    """Levels are numbers in the table and quoted in the script, so that no user's text is ever run."""
    sample, fit = designed
    layout, taken = fit.layout, {*_COLUMNS, "y", *_WORDS_OF_R.split()}
    names = {name: unused(_identifier(name), taken).replace("-", "_") for (name, *more) in layout.terms if not more}
    records = [sample.records[each] for each in sample.trials["record"]]
    columns = (
        [trial.id for trial in records],
        [sample.people[each].id for each in sample.person],
        sample.scenes[sample.pair] + 1,
        sample.pair + 1,
        sample.position,
        sample.search_s.round(6).clip(SHORTEST_S),
        sample.found.astype(int),
        *(layout.factors[name].codes + 1 for name in names),
    )
    write_table(folder / ROWS_FILE, [*_COLUMNS, *names.values()], zip(*columns, strict=True), mode=PRIVATE)

    def random_term(component: Component) -> str:
        return f"(1 | {':'.join([component.unit, *(names[name] for name in component.term)])})"

    fixed = [":".join(names[name] for name in term) for term in layout.terms]
    effects = [
        f'  effect("{names[name]}", {level}, {each.ratio:.5g}, {each.standard_error:.3g})'
        for name in names
        for level, each in enumerate(fit.ratios((name,)), 2)
    ]
    script = _SCRIPT.format(
        rows_file=ROWS_FILE,
        factors="".join(
            f"trials${ours} <- factor(trials${ours}, labels = {_strings(layout.factors[name].levels)})\n"
            for name, ours in names.items()
        ),
        fixed=" + ".join([*fixed, *["log2(position)"] * layout.with_position]) or "1",
        random=" + ".join(dict.fromkeys(random_term(each) for each in layout.components if each.unit != "trial")),
        effects="effects <- rbind(\n" + ",\n".join(effects) + "\n)\nprint(effects, digits = 4)\n" if effects else "",
    )
    (folder / SCRIPT_FILE).write_text(script, "ascii")


def _identifier(name: str) -> str:
    return re.sub("^(?![A-Za-z])", "factor_", re.sub("[^A-Za-z0-9]+", "_", name))


def _strings(texts: Iterable[str]) -> str:
    def escaped(letter: str) -> str:
        return letter if " " <= letter <= "~" and letter not in '"\\' else f"\\U{{{ord(letter) or 0xFFFD:x}}}"

    return "c(" + ", ".join('"' + "".join(map(escaped, text)) + '"' for text in texts) + ")"
