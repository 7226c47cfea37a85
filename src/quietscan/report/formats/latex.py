"""A table as a LaTeX document that pdfLaTeX compiles as it is."""

import re
import unicodedata

from quietscan.report.formats.walk import Form, walk
from quietscan.report.table import Block, Cell, Table, grid

PREAMBLE = r"""\documentclass{article}
\usepackage[margin=15mm]{geometry}
\usepackage{booktabs,graphicx}
\newcommand{\fitted}[1]{%
  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\footnotesize#1}}
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
\setlength{\tabcolsep}{4pt}
\raggedright
\begin{document}
\small"""

# Each character, then its command in LaTeX's own mathematics.
_MATH = """
† dagger  ‡ ddagger  ± pm  × times  ✗ times  · cdot  √ surd  ✓ surd  ≥ geq  ≤ leq  ≈ approx  ≠ neq
↑ uparrow  ↓ downarrow  → rightarrow  ← leftarrow  ∞ infty  ‖ Vert  ◊ diamond  ◇ diamond  ℓ ell
α alpha  β beta  γ gamma  δ delta  ε epsilon  ζ zeta  η eta  θ theta  ι iota  κ kappa  λ lambda
μ mu  µ mu  ν nu  ξ xi  π pi  ρ rho  σ sigma  τ tau  υ upsilon  φ phi  χ chi  ψ psi  ω omega
Γ Gamma  Δ Delta  Θ Theta  Λ Lambda  Ξ Xi  Π Pi  Σ Sigma  Υ Upsilon  Φ Phi  Ψ Psi  Ω Omega
""".split()  # noqa: SIM905
_COMMANDS = {
    **{c: "\\" + c for c in "&%$#_{}"},
    # After a line break, these would be read as its options.
    **{c: f"{{{c}}}" for c in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "–": r"\textendash{}",
    "…": r"\ldots{}",
    "§": r"\S{}",
    "¶": r"\P{}",
    "—": r"\textemdash{}",
    "‘": r"\textquoteleft{}",
    "’": r"\textquoteright{}",
    "“": r"\textquotedblleft{}",
    "”": r"\textquotedblright{}",
    "−": "$-$",
    "′": "$'$",
    "°": r"$^\circ$",
    "⁻": "$^-$",
    **{c: f"$^{digit}$" for digit, c in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{c: f"$_{digit}$" for digit, c in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{c: f"$\\{name}$" for c, name in zip(_MATH[::2], _MATH[1::2], strict=True)},
}


def _character(c: str) -> str:
    if c in _COMMANDS:
        return _COMMANDS[c]
    accented = "À" <= c <= "ÿ" and unicodedata.decomposition(c)
    # pdfLaTeX stops at a character that its fonts lack.
    return c if " " <= c <= "~" or accented else f"(U+{ord(c):04X})"


def escape(text: str) -> str:
    return re.sub("-(?=-)", "-{}", "".join(map(_character, " ".join(text.split()))))


def _cell(cell: Cell) -> str:
    text = escape(cell.text.replace("-", "−")) + ("$^*$" if cell.significant else "")
    return rf"\textbf{{{text}}}" if cell.best else rf"\underline{{{text}}}" if cell.second else text


def _grid(block: Block) -> str:
    head, *body = (" & ".join(line) + r" \\" for line in grid(block, _cell, escape))
    lines = [rf"\begin{{tabular}}{{l{'r' * len(block.columns)}}}", r"\toprule", head]
    for i, line in enumerate(body):
        if i == 0 or block.rows[i].group != block.rows[i - 1].group:
            lines.append(r"\midrule")
        lines.append(line)
    return "\n".join([r"\nopagebreak\fitted{%", *lines, r"\bottomrule", r"\end{tabular}}\medskip"])


FORM = Form(
    escape,
    title=r"\section*{{{}}}".format,
    heading=r"\subsection*{{{}}}".format,
    paragraph=str,
    grid=_grid,
    notes="\n\n".join,
)


def render(table: Table) -> str:
    return "\n\n".join([PREAMBLE, *walk(table, FORM), r"\end{document}"]) + "\n"
