"""Finding people's names with jieba's part-of-speech tags, corrected where it is known to cut names apart."""

import re
from collections.abc import Iterator, Sequence

import rjieba

from ipre.corpus.records import Span

_CHINESE = re.compile("[\u3400-\u9fff\U00020000-\U000323af]+")
SURNAME = re.compile(
    "欧阳|司马|诸葛|上官|慕容|令狐|尉迟|皇甫|公孙|夏侯|宇文|拓跋|纳兰|"
    "[王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭肖田董袁潘蒋蔡余杜叶程苏魏吕丁沈姚卢姜崔钟谭陆汪范"
    "廖贾韦邹孟熊秦邱尹薛闫阎段雷侯龙史陶黎贺顾毛郝龚邵钱覃戴莫孔汤康施洪严萧傅柳倪岳聂俞鲁葛乔殷庄翁霍虞裴卓欧]"
)
# jieba's dictionary files these everyday words under names.
_NOT_A_NAME = re.compile(
    "师[兄弟傅父姐妹承徒]|[二两三众令]人|孙[子女儿]$|[女男]儿|儿子|祖[孙父]|冠军|[明巨]星|^王[子后朝]$|介绍|武[艺功]|"
    "幸存|从[军政]|学习|毕业|[派村镇团赛]$|小姐|丫[头鬟]|^太[太后子监守]|^老[爷公总汉妈]|^大[哥姐伯王侠将家]|^[兄弟姐妹]|"
    "^[伯岳]父|^恩[师爱]|^曾[祖孙用化]|^长孙$|寻思|答应|明白|言语|安静|^和尚|^丞相|^陛下|^主公|封建|元老|慈善|友谊|荣誉|"
    "才华|道德|阳光|爱慕|默契|富豪|华裔|陆军|^[金紫][陵禁]"
)
# What may follow a lone surname as the given name: nouns, places, adjectives and characters without a class.
_GIVEN_NAME_TAGS = frozenset(["n", "ng", "ns", "nz", "nr", "nrt", "nrfg", "a", "ag", "z", "zg", "g", "x", "j", "vg"])
_LAST_CHARACTER_TAGS = frozenset(["zg", "g", "x", "nr", "nrt", "ng", "ns"])
_TITLE = re.compile("先生|女士|老师|夫人|教授|医生|同志|将军|总理|主席|[家氏姓某府母父妻子女总老]$")
_REGNAL = re.compile("十?[一二三四五六七八九十]世")
_DOTS = frozenset("·•‧・")
Words = Sequence[tuple[str, str]]


def tag_names(sentence: str) -> Iterator[Span]:
    """The span of each person's name, from left to right."""
    words = [*rjieba.tag(sentence), ("", ""), ("", "")]
    start = index = 0
    while words[index][0]:
        end = _name_end(words, index)
        text = "".join(word for word, _ in words[index : max(end, index + 1)])
        if end and len(text) > 1 and not _NOT_A_NAME.search(text):
            yield start, start + len(text)
        start += len(text)
        index = max(end, index + 1)


def _name_end(words: Words, index: int) -> int:
    """The index after the last word of the name that starts here; 0 if none does."""
    word, tag = words[index]
    if not _CHINESE.fullmatch(word):
        return 0
    surname = match.end() if (match := SURNAME.match(word)) else 0
    unknown_with_surname = 0 < surname < len(word) <= surname + 2 and not rjieba.has_word(word)
    before_dot = tag in ("ns", "nz") and words[index + 1][0] in _DOTS
    if not (tag.startswith("nr") or len(word) == surname or unknown_with_surname or before_dot):
        return 0
    if (end := _foreign_name_end(words, index)) > index + 1:
        return end

    surname = max(surname, 1)
    length = len(word)
    while _CHINESE.fullmatch(following := words[end][0]) and length + len(following) <= surname + 2:
        tags = _GIVEN_NAME_TAGS if length == surname else _LAST_CHARACTER_TAGS
        if words[end][1] not in tags or _TITLE.match(following):
            break
        length += len(following)
        end += 1
    return end


def _foreign_name_end(words: Words, index: int) -> int:
    """Joins parts across dots, pieces of one transliteration, and a monarch's number."""
    end = index + 1
    dotted = False
    while True:
        if words[end][0] in _DOTS and _CHINESE.fullmatch(words[end + 1][0]):
            end, dotted = end + 2, True
        elif words[end][1] == "nrt" and (dotted or words[end - 1][1] == "nrt"):
            end += 1
        else:
            return end + bool(_REGNAL.fullmatch(words[end][0]))
