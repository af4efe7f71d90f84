"""`cosa caption --sidecar xmp`, against exiftool and against sidecars as programs write them."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from albums import album, texts
from commands import cosa, mistake, shell

pytestmark = pytest.mark.usefixtures("reader")
needs_exiftool = pytest.mark.skipif(
    not shutil.which("exiftool"), reason="exiftool is not installed"
)

XMP = ("caption", "album", "--sidecar", "xmp")
TEXT = 'a <b> & "Straße" 狗 ]]>'
DC = "{http://purl.org/dc/elements/1.1/}"
ALT_TEXT = "{http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/}AltTextAccessibility"


def packet(inner="", attributes=""):
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><!-- Mine -->
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="" xmlns:dc="{DC[1:-1]}" xmlns:my="urn:mine" {attributes}>
   {inner}
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>"""


def languages(file, tag=f"{DC}description"):
    (field,) = ElementTree.parse(file).findall(f"./*/*/{tag}")
    return [(*item.attrib.values(), item.text) for item in field.find("{*}Alt")]


def fields(file):
    (found,) = json.loads(shell("exiftool", "-json", "-struct", "-XMP:all", "-Warning", file))
    return found


@needs_exiftool
def test_exiftool_reads_a_new_sidecar():
    album({"a.jpg": TEXT})
    cosa(*XMP)
    written = {"Description": TEXT, "AltTextAccessibility": TEXT}
    assert fields("album/a.xmp") == {"SourceFile": "album/a.xmp", **written}
    assert shell("exiftool", "-s3", "-validate", "album/a.xmp") == "OK\n"


@needs_exiftool
def test_a_sidecar_of_exiftools_keeps_its_fields_and_languages(reader):
    album({"a.jpg": TEXT})
    region = "-RegionInfo={RegionList=[{Name=Ann,Description=Left,Type=Face}]}"
    theirs = ("-Rating=4", "-Subject=sea", "-Subject=Ünï", "-Title=One\nTwo", region)
    shell("exiftool", *theirs, "-AltTextAccessibility=Mine", file := "album/a.jpg.xmp")
    before = fields(file)
    assert before["Subject"] == ["sea", "Ünï"]
    cosa(*XMP)
    assert fields(file) == {**before, "Description": TEXT}

    shell("exiftool", "-overwrite_original", "-Description=Mine", "-Description-de=Meins", file)
    before, content = fields(file), Path(file).read_bytes()
    cosa(*XMP)
    assert (Path(file).read_bytes(), reader.loads) == (content, 1)
    cosa(*XMP, "--overwrite")
    assert fields(file) == {**before, "Description": TEXT, "AltTextAccessibility": TEXT}
    assert list(texts(pattern="*.xmp")) == ["a.jpg.xmp"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_attributes_comments_and_a_parts_description_stay(encoding):
    part = '<my:part rdf:parseType="Resource"><dc:description>Ünï</dc:description></my:part>'
    blank = "<dc:description><rdf:Alt><rdf:li xml:lang='x-default'/></rdf:Alt></dc:description>"
    content = packet(part + blank, 'my:note="one&#10;two"')
    content = content.replace("UTF-8", encoding.removesuffix("-sig"))
    album({"a.jpg": "a dog"})
    (file := Path("album/a.xmp")).write_text(content, encoding)
    cosa(*XMP)
    assert languages(file) == languages(file, ALT_TEXT) == [("x-default", "a dog")]
    assert all(kept in file.read_text() for kept in (part, "<!-- Mine -->", '"one&#10;two"'))


GERMAN = '<rdf:Alt><rdf:li xml:lang="de">Meins</rdf:li></rdf:Alt>'


@pytest.mark.parametrize(
    ("content", "others"),
    [
        (packet(attributes='dc:description="Mine"'), []),
        (packet("<dc:description>Mine</dc:description>"), []),
        (packet("<dc:description><rdf:Bag><rdf:li>Mine</rdf:li></rdf:Bag></dc:description>"), []),
        (packet('<dc:description xml:lang="de">Meins</dc:description>'), [("de", "Meins")]),
        (packet(f"<dc:description>{GERMAN}</dc:description>"), [("de", "Meins")]),
    ],
    ids=["attribute", "plain", "bag", "plain German", "German"],
)
def test_a_description_in_any_form_stays_until_overwrite(content, others):
    album({"a.jpg": "a dog", "a.xmp": content})
    assert "1 had a caption" in cosa(*XMP).stderr
    assert texts(pattern="*.xmp") == {"a.xmp": content}
    cosa(*XMP, "--overwrite")
    assert languages("album/a.xmp") == [("x-default", "a dog"), *others]
    assert ">Mine" not in (after := Path("album/a.xmp").read_text())
    assert '"Mine' not in after


def with_entities(entities):
    return packet("<dc:title>&e9;</dc:title>").replace("?>", f"?><!DOCTYPE x [{entities}]>")


NESTED = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    "content",
    [
        packet()[:-20],
        "Notes",
        "<html/>",
        with_entities('<!ENTITY e9 SYSTEM "album/b.jpg">'),
        with_entities(f'<!ENTITY e0 "ha">{NESTED}'),
    ],
    ids=["cut", "text", "other XML", "entity of a file", "nested entities"],
)
def test_a_damaged_sidecar_fails_its_photo_alone_and_stays(reader, content):
    album({"a.jpg": "a dog", "a.xmp": content, "b.jpg": "a cat"})
    assert "album/a.jpg: album/a.xmp " in mistake(*XMP, "--overwrite")
    assert (Path("album/a.xmp").read_text(), reader.seen) == (content, ["b.jpg"])
    assert languages("album/b.xmp") == [("x-default", "a cat")]
