"""Which of a trained model's relations a label of another schema stands for."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

from ipre.corpus.kinship import KINSHIP, short_name
from ipre.utils.simplified import to_simplified

# Other words for one of IPRE's relations. A word with two meanings, such as 爱人, is left out.
_SYNONYMS = {
    "现夫": "丈夫 老公 夫",
    "现妻": "妻子 老婆 夫人 太太 妻",
    "爷爷": "祖父",
    "奶奶": "祖母",
    "外公": "外祖父 姥爷",
    "生父": "父亲 爸爸 父",
    "生母": "母亲 妈妈 母",
    "哥哥": "兄长 兄",
    "叔伯": "叔叔 叔父 伯伯 伯父",
    "舅舅": "舅父",
    "姑妈": "姑姑 姑母",
    "侄子": "侄儿",
    "儿媳": "儿媳妇",
    "嫂子": "嫂嫂",
    "岳父": "丈人",
    "朋友": "好友 友人",
    "恋人": "情侣",
    "老师": "师父 导师 教师",
    "学生": "徒弟 弟子",
}
# Words that cover several of them.
_WIDER = {
    "现夫 现妻": "配偶 夫妻 夫妇 spouse",
    "生父 生母": "父母 parent",
    "儿子 女儿": "子女 孩子 child",
    "生父 生母 儿子 女儿": "亲子",
    "哥哥 弟弟 姐姐 妹妹": "兄弟姐妹 sibling",
    "哥哥 弟弟": "兄弟 brother",
    "姐姐 妹妹": "姐妹 sister",
    "爷爷 奶奶 外公": "祖父母 grandparent",
    "爷爷 奶奶 外公 孙子 孙女": "祖孙",
    "老师 学生": "师生 师徒",
}


def _key(label: str) -> str:
    return to_simplified(unicodedata.normalize("NFKC", label)).casefold().replace("_", " ")


_MEANINGS = {_key(kinship.english): [name] for name, kinship in KINSHIP.items()} | {
    word: names.split() for names, words in (_SYNONYMS | _WIDER).items() for word in words.split()
}


def match_relations(labels: Sequence[str], known: Sequence[str]) -> dict[str, list[str]]:
    """For each label that has any, the `known` relations that it stands for.

    Whole names are tried first, then short names, then synonyms. A name that fits two of the known fits none.
    """

    def short(label: str) -> str:
        return _key(short_name(label))

    def meaning(label: str) -> tuple[str, ...]:
        return tuple(_MEANINGS.get(short(label), [short(label)]))

    indexes = [(key, _unambiguous(known, list(map(key, known)))) for key in (str, _key, short, meaning)]
    by_meaning, matches = indexes[-1][1], {}
    for label in labels:
        same = [index[key(label)] for key, index in indexes if key(label) in index][:1]
        parts = [by_meaning[(part,)] for part in meaning(label) if (part,) in by_meaning]
        if same or parts:
            matches[label] = same or parts
    return matches


def _unambiguous(names: Sequence[str], keys: Sequence[object]) -> dict[object, str]:
    counts = Counter(keys)
    return {key: name for key, name in zip(keys, names, strict=True) if counts[key] == 1}
