"""A small report, and ways to read its page."""

import re
from html import unescape

import effortframe as ef

HISTORY, NEW = ef.datasets.sample(64, seed=2).pipe(lambda frame: (frame.head(60), frame.tail(4).drop("effort")))
FEATURES = ["size", "language", "team_size"]
QUICK = {"baselines": ["productivity"], "cv": "kfold", "folds": 2}


def text(html):
    spaced = re.sub(r"<[^>]*>", " ", re.sub(r"</?(strong|a)\b[^>]*>", "", html))
    return " ".join(unescape(spaced).split())


def words(report, section=None):
    """Of the page, or of the section with that id."""
    pattern = f'<section id="{section}">(.*?)</section>' if section else "<body>(.*)</body>"
    return text(re.search(pattern, report.html, re.DOTALL)[1])


def tables(report, name):
    """The cells of each table with that name, row by row, less the notes."""
    return [
        [[text(cell) for cell in re.findall(r"<t[hd]\b[^>]*>(.*?)</t[hd]>", row, re.DOTALL)] for row in rows]
        for table in re.findall(f'<table aria-label="{name}".*?</table>', report.html, re.DOTALL)
        for rows in [re.findall(r'<tr(?: class="strong")?>(.*?)</tr>', table, re.DOTALL)]
    ]
