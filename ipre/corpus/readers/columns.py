"""Which of a table's columns holds the head, the tail, the sentence and the relation."""

import difflib
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

from ipre.errors import ColumnError, Option

Columns: TypeAlias = str | Sequence[str] | Mapping[str, str]
REQUIRED = ("head", "tail", "sentence")
_USUAL_HEADERS = {
    "head": "head h headentity headname entity1 ent1 e1 en1 subject subj person1 name1 entitya persona "
    "头实体 首实体 头 实体1 实体一 实体a 人物1 人物一 人物a 人名1 姓名1 主体 主语 主实体",
    "tail": "tail t tailentity tailname entity2 ent2 e2 en2 object obj person2 name2 entityb personb "
    "尾实体 尾 实体2 实体二 实体b 人物2 人物二 人物b 人名2 姓名2 客体 宾语 客实体",
    "sentence": "sentence sent text content context 句子 文本 语句 原文 正文 内容 原句 例句",
    "relation": "relation rel label relationship relationtype predicate "
    "关系 关系类型 关系类别 关系名称 人物关系 标签 类别",
    "head_offset": "headoffset headstart headpos 头实体位置 头实体偏移",
    "tail_offset": "tailoffset tailstart tailpos 尾实体位置 尾实体偏移",
}
ROLES = tuple(_USUAL_HEADERS)
_ROLE_OF = {header: role for role, headers in _USUAL_HEADERS.items() for header in headers.split()}
_HOW_TO_STATE = (
    "State the columns by order ({}; - skips a column) or by header ({}).",
    Option("columns", "head,tail,relation,sentence"),
    Option("columns", "head=甲,tail=乙,sentence=正文"),
)


@lru_cache(maxsize=1024)
def header_key(header: str) -> str:
    """The same for headers that differ only in case, width, punctuation or a remark in brackets."""
    return re.sub(r"[\s_\-.\"*:]|\(.*\)", "", unicodedata.normalize("NFKC", header).casefold())


def usual_role(header: object) -> str | None:
    """The role that a header usually stands for, if any."""
    return _ROLE_OF.get(header_key(header)) if isinstance(header, str) and len(header) < 40 else None


@dataclass(frozen=True)
class StatedColumns:
    """What the user said about the columns, and which roles must be found."""

    order: Sequence[str]  # a role or "-" for each column; empty unless stated by order
    headers: Mapping[str, str]  # the header of each role that is stated by name
    required: Sequence[str] = REQUIRED

    @classmethod
    def parse(cls, stated: Columns | None) -> "StatedColumns":
        """From roles in order, or from ROLE=HEADER pairs; as one string with commas, a list or a dict."""
        if isinstance(stated, Mapping):
            stated = [f"{role}={header}" for role, header in stated.items()]
        stated = stated if isinstance(stated, str) else ",".join(stated or ())
        parts = [part.strip() for part in re.split("[,，]", stated)] if stated else []
        if any("=" in part for part in parts):
            pairs = [(usual_role(part.partition("=")[0].strip()), part.partition("=")[2].strip()) for part in parts]
            headers = {role: header for role, header in pairs if role and header}
            if len(headers) < len(parts):
                raise _misstated(
                    stated, f"each must be ROLE=HEADER, with one of {', '.join(ROLES)}, and no role twice."
                )
            return cls((), headers)
        for part in parts:
            if not usual_role(part) and (close := difflib.get_close_matches(part, ROLES, n=1, cutoff=0.75)):
                raise _misstated(stated, f"did you mean {close[0]} for '{part}'?")
        order = [usual_role(part) or "-" for part in parts]
        named = [role for role in order if role != "-"]
        if parts and (not set(REQUIRED) <= set(named) or len(set(named)) < len(named)):
            raise _misstated(stated, "they must name head, tail and sentence, once each.")
        return cls(order, {})

    def candidates(self, header: Sequence[object]) -> dict[str, list[int]]:
        """For each role, the columns that could hold it under this header."""
        if self.order:
            return {role: [place] for place, role in enumerate(self.order) if role != "-"}
        stated = {header_key(name): role for role, name in self.headers.items()}
        places: dict[str, list[int]] = {}
        for place, name in enumerate(header):
            usual = usual_role(name)
            role = stated.get(header_key(str(name)[:200])) or (None if usual in self.headers else usual)
            if role:
                places.setdefault(role, []).append(place)
        return places

    def fits(self, header: Sequence[object]) -> bool:
        """Whether this header has a column for every role that is needed."""
        if self.order:
            return len(header) >= len(self.order)
        return {*self.required, *self.headers} <= set(self.candidates(header))

    def resolve(self, header: Sequence[object], source: str, labelled: bool) -> dict[str, int]:
        """The column of each role; that of the relation only if `labelled`. `source` names the data in an error."""
        places = self.candidates(header)
        if not self.fits(header):
            lacking = [role for role in (*self.required, *self.headers) if role not in places] or ["stated"]
            found = ", ".join(str(name)[:30] for name in header[:12])
            raise ColumnError(f"{source}: found no {' or '.join(lacking)} column among: {found}.", *_HOW_TO_STATE)
        if not labelled:
            places.pop("relation", None)
        if "head" not in self.required:
            places = {role: places[role] for role in self.required}
        for role, rivals in places.items():
            if len(rivals) > 1:
                names = " and ".join(f"'{header[place]}'" for place in rivals)
                raise ColumnError(
                    f"{source}: the columns {names} could each be the {role}.",
                    "Rename one, or choose with {}.",
                    Option("columns", f"{role}={header[rivals[0]]}"),
                )
        return {role: rivals[0] for role, rivals in places.items()}


def _misstated(stated: str, cause: str) -> ColumnError:
    return ColumnError(f"The stated columns are {stated}: {cause}", *_HOW_TO_STATE)
