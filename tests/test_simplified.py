from hypothesis import given
from hypothesis import strategies as st

from ipre.utils.simplified import to_simplified


def test_traditional_characters_become_simplified_and_the_rest_stay():
    assert to_simplified("趙德懋的老師、媽媽與後代，Tom見過乾隆𠮷") == "赵德懋的老师、妈妈与后代，Tom见过乾隆𠮷"


@given(st.text(st.characters(min_codepoint=0x3400, max_codepoint=0x9FFF) | st.characters()))
def test_each_character_gives_one_whatever_its_neighbours(text):
    assert list(to_simplified(text)) == [to_simplified(character) for character in text]
