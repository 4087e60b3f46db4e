"""Writing systems."""

# Those in which spaces do not mark off words and their endings, as the inside of a regular expression's class.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
