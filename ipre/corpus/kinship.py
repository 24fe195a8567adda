"""What IPRE's relations mean: their kinds, their generations and their reverses."""

from functools import cache
from typing import NamedTuple

from ipre.config.settings import PACKAGE
from ipre.corpus.records import Schema


class Kinship(NamedTuple):
    """What the tail is to the head."""

    kind: str  # parent, grandparent, uncle, spouse, sibling, in-law, friend, lover or teacher
    generation: int  # how far the tail stands above the head; a teacher counts as 1
    english: str
    reverses: tuple[str, ...]  # what the head may then be to the tail, as far as IPRE has a word for it


_TABLE = """
现夫 spouse 0 husband 现妻
前夫 spouse 0 ex-husband 前妻
未婚夫 spouse 0 fiancé 未婚妻
现妻 spouse 0 wife 现夫
前妻 spouse 0 ex-wife 前夫
未婚妻 spouse 0 fiancée 未婚夫
爷爷 grandparent 2 grandfather 孙子 孙女
奶奶 grandparent 2 grandmother 孙子 孙女
外公 grandparent 2 maternal_grandfather 孙子 孙女
生父 parent 1 father 儿子 女儿
生母 parent 1 mother 儿子 女儿
儿子 parent -1 son 生父 生母
女儿 parent -1 daughter 生父 生母
孙子 grandparent -2 grandson 爷爷 奶奶 外公
孙女 grandparent -2 granddaughter 爷爷 奶奶 外公
哥哥 sibling 0 elder_brother 弟弟 妹妹
弟弟 sibling 0 younger_brother 哥哥 姐姐
姐姐 sibling 0 elder_sister 弟弟 妹妹
妹妹 sibling 0 younger_sister 哥哥 姐姐
叔伯 uncle 1 uncle 侄子 侄女
舅舅 uncle 1 maternal_uncle 侄子 侄女
姑妈 uncle 1 aunt 侄子 侄女
侄子 uncle -1 nephew 叔伯 舅舅 姑妈
侄女 uncle -1 niece 叔伯 舅舅 姑妈
儿媳 in-law -1 daughter-in-law 公公
女婿 in-law -1 son-in-law 岳父
嫂子 in-law 0 sister-in-law
公公 in-law 1 husband's_father 儿媳
岳父 in-law 1 wife's_father 女婿
朋友 friend 0 friend 朋友
喜欢 lover 0 beloved
恋人 lover 0 lover 恋人
老师 teacher 1 teacher 学生
学生 teacher -1 student 老师
"""
KINSHIP = {
    name: Kinship(kind, int(generation), english.replace("_", " "), tuple(reverses))
    for name, kind, generation, english, *reverses in map(str.split, _TABLE.strip().splitlines())
}
_ROOT = "人物关系/"


def kinship_of(relation: str) -> Kinship | None:
    """The meaning of one of IPRE's relations, by its full name; None for a label of another schema."""
    return KINSHIP.get(short_name(relation)) if relation.startswith(_ROOT) else None


def short_name(relation: str) -> str:
    """The last part of a label's path: 生父 of 人物关系/…/父母/生父."""
    return relation.rpartition("/")[2]


def brief_name(relation: str) -> str:
    """One of IPRE's relations in a form that fits on an arrow and is still known for it; any other label as it is."""
    return _ROOT + short_name(relation) if relation in ipre_schema().relations else relation


@cache
def ipre_schema() -> Schema:
    """IPRE's 34 relations, with their official numbers."""
    na, *relations = labels = (PACKAGE / "data" / "relations.txt").read_text(encoding="utf-8").split()
    return Schema(tuple(relations), na, numbers={label: str(number) for number, label in enumerate(labels)})
