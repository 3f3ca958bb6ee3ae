"""People call their columns and their splits by many names, which are listed and matched here."""

import re

# Each list runs from the surest name to the least sure, spelled as `name_key` spells them.
TEXT_NAMES = """text sentence texts sentences review comment tweet message content body utterance document
    feedback premise sentence1 text1 question1 question query claim response answer abstract description
    post input phrase statement prompt reviews comments tweets messages headline title summary sms email
    texte texto testo tekst kommentar commentaire comentario avis текст отзыв 文本 评论 テキスト""".split()  # noqa: SIM905
SURE_LABEL_NAMES = """labeltext labelname label labels goldlabel class classes target category categories
    sentiment intent polarity emotion etiqueta étiquette kategorie catégorie categoría klasse classe метка
    класс 标签 类别 ラベル""".split()  # noqa: SIM905
LABEL_NAMES = [*SURE_LABEL_NAMES, "y", "tag", "tags", "topic", "topics", "rating", "stars", "score", "type"]
PAIR_NAMES = [
    ("text", "text_pair"),
    ("sentence1", "sentence2"),
    ("sentence_a", "sentence_b"),
    ("text1", "text2"),
    ("text_a", "text_b"),
    ("text", "text2"),
    ("premise", "hypothesis"),
    ("text", "hypothesis"),
    ("question1", "question2"),
    ("question", "sentence"),
    ("question", "passage"),
    ("question", "answer"),
    ("query", "passage"),
    ("claim", "evidence"),
]
TOTAL_NAMES = {"total", "totals", "grandtotal", "sum", "summe", "gesamt"}
UNLABELLED_NAMES = {"unsup", "unsupervised", "unlabeled", "unlabelled"}  # of a file or folder that is no class
_BOOKKEEPING = {"id", "idx", "index", "nr", "no", "split", "fold", "date", "time", "timestamp", "url"}
_QUALIFIERS = {"customer", "user", "guest", "full", "raw", "clean", "original", "free", "my"}
_SPLIT_NAMES = {
    "train": ("train", "training"),
    "validation": ("validation", "valid", "val", "dev"),
    "test": ("test", "testing"),
}
_SPLIT_CELLS = {"eval": "validation", "development": "validation", "holdout": "test", "heldout": "test"}
# The number is that of a repeated column, as in 'split (2)'.
SPLIT_COLUMN = re.compile(r"(data|dataset|exp|traintest)?(splits?|partition|subset|set)(name|type)?\d?|dataset|fold")
_MOST_WORDS = 3


def name_key(name: str) -> str:
    """Return a key that is equal for 'Text pair', 'text_pair' and 'textPair'."""
    return re.sub(r"[\W_]+", "", name.casefold())


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def exact_rank(name: str, known: list[str]) -> int | None:
    """Return the position of a name in `known`, or None if it isn't there."""
    return known.index(key) if (key := name_key(name)) in known else None


def rank(name: str, known: list[str]) -> int | None:
    """Return how early in `known` a name comes. One that only contains a known word comes after all the rest."""
    if (exact := exact_rank(name, known)) is not None:
        return exact
    words = words_of(name)
    if len(words) > _MOST_WORDS or is_bookkeeping(name):
        return None
    return min((len(known) + known.index(word) for word in words if word in known), default=None)


def is_bookkeeping(name: str) -> bool:
    """Return whether a column's name ends in a word such as id, date or split, so that it is no text or label."""
    return not _BOOKKEEPING.isdisjoint(words_of(name)[-1:])


def is_plainly_a_name(cell: str) -> bool:
    """Return whether a cell must be a column's name, as 'Review text' is. 'Great review' may be a text itself."""
    words = words_of(cell)
    if not words or cell[-1] in ".!?":
        return False
    known = {*TEXT_NAMES, *LABEL_NAMES, *_QUALIFIERS, "pair"}
    return known.issuperset(words) or bool(re.fullmatch(r"[a-z]+(_[a-z0-9]+)+", cell))


def split_named(name: str) -> str | None:
    """Return the split that the name of a file, folder or sheet speaks of, if it speaks of exactly one."""
    stems = {word.rstrip("0123456789") for word in words_of(name)}
    splits = {split for split, names in _SPLIT_NAMES.items() if stems.intersection(names)}
    return splits.pop() if len(splits) == 1 else None


def split_in_cell(cell: str) -> str | None:
    """Return the split that a cell names, such as 'dev' or 'Test set', if it names one and says nothing else."""
    key = re.sub(r"(set|data|split)?\d*$", "", name_key(cell))
    return _SPLIT_CELLS.get(key) or next((split for split, names in _SPLIT_NAMES.items() if key in names), None)
