"""The description and the alt text of an XMP packet. All else in it is left as it is."""

from typing import TypeAlias

from lxml import etree

from cosa_keras.errors import CosaError

Element: TypeAlias = etree._Element

_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
}
_RDF = f"{{{_NAMESPACES['rdf']}}}"
_DESCRIPTION, _ALT_TEXT = ("dc", "description"), ("Iptc4xmpCore", "AltTextAccessibility")
_LANGUAGE, _DEFAULT = "{http://www.w3.org/XML/1998/namespace}lang", "x-default"
_EMPTY = f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="{_NAMESPACES["rdf"]}">
<rdf:Description rdf:about="">
</rdf:Description>
</rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>""".encode()


class Packet:
    """The `content` of a sidecar, or with none a new one. `name` is for messages."""

    def __init__(self, content: bytes, name: object) -> None:
        parser = etree.XMLParser(resolve_entities=False, load_dtd=False, no_network=True)
        try:
            root = etree.fromstring(content or _EMPTY, parser)
        except etree.XMLSyntaxError as error:
            raise _refusal(name, f"is damaged ({error.msg})") from None
        self._tree, self._declared = root.getroottree(), content.startswith(b"<?xml")
        if self._tree.docinfo.internalDTD is not None:
            raise _refusal(name, "has a DOCTYPE, which XMP does not allow")
        if (rdf := next(root.iter(f"{_RDF}RDF"), None)) is None:
            raise _refusal(name, "is not XMP")
        self._rdf = rdf

    @property
    def description(self) -> str:
        """In the default language, or else in any."""
        return self._text(*_DESCRIPTION)

    def describe(self, caption: str, overwrite: bool) -> None:
        """Set both fields in the default language. One that has a text needs `overwrite`."""
        for field in (_DESCRIPTION, _ALT_TEXT):
            if overwrite or not self._text(*field):
                self._set(*field, caption)

    def content(self) -> bytes:
        return etree.tostring(self._tree, encoding="UTF-8", xml_declaration=self._declared) + b"\n"

    def _subjects(self) -> list[Element]:
        """Not those further down, which describe a face or an ingredient."""
        return self._rdf.findall("*")

    def _text(self, prefix: str, name: str) -> str:
        tag, texts = _tag(prefix, name), []
        for subject in self._subjects():
            texts.append(subject.get(tag, ""))
            for field in subject.findall(tag):
                items = sorted(field.iter(f"{_RDF}li"), key=lambda item: not _is_default(item))
                texts += ["".join(map(str, item.itertext())) for item in items or [field]]
        return next(filter(None, map(str.strip, texts)), "")

    def _set(self, prefix: str, name: str, text: str) -> None:
        tag = _tag(prefix, name)
        subjects = self._subjects() or [
            etree.SubElement(self._rdf, f"{_RDF}Description", {f"{_RDF}about": ""})
        ]
        for subject in subjects:
            if tag in subject.attrib:
                del subject.attrib[tag]
        fields = [field for subject in subjects for field in subject.findall(tag)]
        if not fields:
            fields = [etree.SubElement(subjects[0], tag, nsmap={prefix: _NAMESPACES[prefix]})]
            fields[0].tail = "\n"
        for field in fields:
            _set_default(field, text)


def _set_default(field: Element, text: str) -> None:
    """Some programs write a plain text, or another kind of list, in place of the alternatives."""
    if (first := next(field.iter(f"{_RDF}li"), None)) is None:
        plain, language = "".join(map(str, field.itertext())), field.get(_LANGUAGE)
        field.clear()
        languages = etree.SubElement(field, f"{_RDF}Alt")
        if language:
            etree.SubElement(languages, f"{_RDF}li", {_LANGUAGE: language}).text = plain
    else:
        languages = next(first.iterancestors())
        languages.tag = f"{_RDF}Alt"
    for item in filter(_is_default, languages.findall(f"{_RDF}li")):
        languages.remove(item)
    default = etree.SubElement(languages, f"{_RDF}li", {_LANGUAGE: _DEFAULT})
    default.text, default.tail = text, languages.text
    languages.insert(0, default)  # Readers expect it first.


def _is_default(item: Element) -> bool:
    return item.get(_LANGUAGE, _DEFAULT).lower() == _DEFAULT


def _tag(prefix: str, name: str) -> str:
    return f"{{{_NAMESPACES[prefix]}}}{name}"


def _refusal(name: object, cause: str) -> CosaError:
    return CosaError(f"{name} {cause}. Mend it, or move it away")
