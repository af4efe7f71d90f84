import json

import pytest

from cosa_keras import CosaError, Vocabulary, score
from cosa_keras.text.tokenizer import Tokenizer, default_words
from cosa_keras.text.vocabulary import END, UNKNOWN


@pytest.mark.parametrize(
    ("caption", "words"),
    [
        ("A dog runs .", "a dog runs"),
        ("The man\u2019s T-shirt, size 3.5!", "the man's t-shirt size 3.5"),
        ("a girl 's hat", "a girl 's hat"),
        ("ÜBER die Straße", "über die straße"),
        ("cafe\u0301\tnoir\r\n", "café noir"),
        ("कुत्ता दौड़ता है", "कुत्ता दौड़ता है"),
        ("... !", ""),
    ],
)
def test_a_caption_is_split_into_lower_case_words(caption, words):
    assert Tokenizer()([caption]) == [words.split()]


def test_rare_words_are_unknown_and_common_ones_come_first():
    vocabulary = Vocabulary.from_captions(["dog a a", "a dog", "cat"], min_count=2)
    assert vocabulary.words == ("a", "dog")
    assert vocabulary.encode(["A cat, a dog"]) == [[4, UNKNOWN, 4, 5, END]]


def test_no_text_is_a_special_token():
    vocabulary = Vocabulary.from_captions(["a <eos> <pad> b"], min_count=1)
    (ids,) = vocabulary.encode(["a <eos> <pad> b"])
    assert ids.index(END) == 4
    assert vocabulary.decode(ids) == "a eos pad b"


def test_a_vocabulary_keeps_its_tokenizer_through_json():
    saved = json.dumps(Vocabulary(["Ab", "c"], Tokenizer(r"\S+", lowercase=False)).get_config())
    assert Vocabulary.from_config(json.loads(saved)).encode(["Ab c."]) == [[4, UNKNOWN, END]]


def test_too_few_captions_name_the_setting():
    with pytest.raises(CosaError, match="lower `min_count`"):
        Vocabulary.from_captions(["a dog"])


def test_a_turkish_capital_i_is_the_same_letter_as_its_lower_case():
    vocabulary = Vocabulary.from_captions(["İki kedi", "iki KEDİ", "I\u0307ki"], min_count=1)
    assert vocabulary.words == ("iki", "kedi")
    assert default_words("İki KEDİ") == ["iki", "kedi"]
    assert score(["iki kedi", "bir at"], [["İki KEDİ"], ["BİR at"]])["ROUGE-L"] == 100


def test_a_stored_vocabulary_keeps_the_spelling_that_it_learnt():
    for word in ("i\u0307ki", "iki"):
        stored = {"words": [word], "tokenizer": {"pattern": r"\S+", "lowercase": True}}
        assert Vocabulary.from_config(stored).encode(["İki"]) == [[4, 2]]


def test_small_words_are_articles_and_the_like_or_in_another_language_the_commonest():
    rare = [f"w{n}" for n in range(20)]
    english = Vocabulary(["a", "dog", "in", "the", "man", "on", "is", *rare, "beneath"])
    assert english.decode(english.small_ids) == "a in the on is beneath"
    spanish = Vocabulary(["un", "a", "en", "no", *rare])
    assert spanish.decode(spanish.small_ids).split() == ["un", "a", "en", "no", *rare[:11]]


def test_an_english_vocabulary_that_learns_german_gains_its_small_words():
    english = Vocabulary(["a", "dog", "in", "the", "man", "on", "is"])
    grown = Vocabulary.from_config(english.grown(["ein Hund", "ein Mann"], 2).get_config())
    assert grown.decode(grown.small_ids) == "a in the on is ein"
