"""XML that users saved."""

from xml.etree.ElementTree import Element, ParseError
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from blockwatt.base.errors import BlockwattError
from blockwatt.base.text import decode


def parse(data: bytes, origin: str, what: str, *, strict: bool = True) -> Element:
    """Unless `strict`, the encoding that it declares is ignored: for formats of ASCII keys."""
    text = decode(data, origin, declared=strict and b"encoding" in data.partition(b"?>")[0][:200])
    document = text.lstrip()
    try:
        root: Element = fromstring(document, forbid_dtd=True)
    except DefusedXmlException:
        raise BlockwattError(f"{origin}: a DOCTYPE is not allowed; remove it") from None
    except ParseError as error:
        line = error.position[0] + text.count("\n", 0, len(text) - len(document))
        cause = f"line {line}: {ErrorString(error.code)}"
        raise BlockwattError(f"{origin} is not {what} in XML: {cause}") from None
    return root


def tag(element: Element) -> str:
    """In lower case, and without its namespace."""
    return element.tag.rpartition("}")[2].lower()
