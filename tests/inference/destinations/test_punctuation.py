"""`--sentence`."""

import pytest

from cosa_keras.inference.destinations.punctuation import as_sentence


@pytest.mark.parametrize(
    ("caption", "sentence"),
    [
        ("a man's DVD", "A man's DVD."),
        ("2 dogs", "2 dogs."),
        ("über die straße", "Über die straße."),
        ("ǆep", "ǅep."),
        ("¿qué es?", "¿Qué es?"),
        ('it says "stop."', 'It says "stop."'),
        ("ძაღლი", "ძაღლი."),
        ("一只狗在看 tv", "一只狗在看 tv。"),
        ("犬が走る。", "犬が走る。"),
        ("a sign that says 停", "A sign that says 停."),
        ("개가 달린다", "개가 달린다."),
        ("एक कुत्ता", "एक कुत्ता।"),
        ("كلب يجري", "كلب يجري."),
        ("کتا دوڑ", "کتا دوڑ\u06d4"),
        ("շուն", "Շուն\u0589"),
        ("สุนัขวิ่ง", "สุนัขวิ่ง"),
        ("", ""),
    ],
)
def test_each_script_gets_its_own_capital_and_stop_once(caption, sentence):
    assert as_sentence(caption) == sentence == as_sentence(sentence)


def test_a_caption_that_was_cut_off_does_not_pass_for_whole():
    assert as_sentence("a dog on the", finished=False) == "A dog on the…"


def test_a_detached_possessive_joins_its_word():
    assert as_sentence("a dog 's mouth") == "A dog's mouth."
