"""A table as a LaTeX document that pdfLaTeX compiles as it is."""

import re
import unicodedata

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
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "±": r"$\pm$",
    "−": "$-$",
    "×": r"$\times$",
    "²": "$^2$",
    "³": "$^3$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "→": r"$\rightarrow$",
    "Δ": r"$\Delta$",
    "σ": r"$\sigma$",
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


def render(table: Table) -> str:
    parts = [PREAMBLE, rf"\section*{{{escape(table.title)}}}", escape(table.text)]
    for section in table.sections:
        parts += [rf"\subsection*{{{escape(section.heading)}}}", escape(section.text)]
        for block in section.blocks:
            parts.append(escape(block.caption))
            if block.rows:
                parts.append(_grid(block))
    parts += [r"\subsection*{Notes}", *map(escape, table.footnotes()), r"\end{document}"]
    return "\n\n".join(parts) + "\n"
