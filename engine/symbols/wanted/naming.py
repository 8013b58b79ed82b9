"""Which functions a user means by a name: that which a report shows, or a shorter form of it."""

import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

_OPERATOR = (
    r"\boperator\b ?(?:\(\)|\[\]|<=>|->\*?|<<=?|>>=?|&&|\|\||\+\+|--|[-+*/%^&|=!<>]=?|[~,]"
    r"|(?:new|delete)\b(?: ?\[\])?|(?:\w|\"\")[^(\[.=]*)"
)
#: What Go's compiler calls the functions that it makes, up to 1.20.
_GO_MADE = r"\btype\.\.(?:eq|hash)(?=\.)|(?<=\.)glob\.\.(?=func\d)"
#: An operator's name and an arrow are no brackets, and nor is a comparison in a template.
_TOKEN = re.compile(rf"{_OPERATOR}|{_GO_MADE}|->| (?:<<|>>|[<>]=?) |::|\.+|[\w$~]+|.", re.DOTALL)
_OPENING, _CLOSING = tuple("(<[{"), tuple(")>]}")
#: What a compiler adds to the name of its own copy of a function; C++ shows it in brackets.
_CLONE = re.compile(
    r" \((\.[\w.]+)\)$| \[clone (\.[\w.]+)\]$|(?<=.)(\.(?:cold|localalias|abi0|"
    r"(?:constprop|isra|part|lto_priv|llvm|specialized|__uniq)\.\d+)(?:\.\w+)*)$"
)
_PIECE = re.compile(r"\.(?:cold|part)\b")
_UNSAID = re.compile(r"\(anonymous namespace\)::|\[abi:\w+\]|@plt$")
#: Go's `(*T)`.
_RECEIVER = re.compile(r"(?<=\.)\(\*?([^()]*)\)(?=\.)|^\(\*([^()]*)\)(?=\.)")
_SCOPES = re.compile(r"\w+::")
_QUALIFIERS = ("const", "volatile", "restrict", "&")


class Fit(IntEnum):
    NONE = 0
    #: The name lacks outer scopes or a `const`, or is of the function that this was split from.
    LOOSE = 1
    FULL = 2


class _Part(NamedTuple):
    """A scope, or the function itself. Brackets are without spaces, and empty if left out."""

    word: str
    #: Of a template or a generic; for Rust's `<T as Trait>`, the trait.
    arguments: str = ""
    #: With any `const` after them.
    parameters: str = ""


class Name(NamedTuple):
    parts: tuple[_Part, ...]
    #: Such as ".constprop.0".
    clone: str


def fit(wanted: str, shown: str) -> Fit:
    """In any language whose scopes are divided by `::`, `.` or `/`.

    Where some functions fit fully, those that fit loosely are not meant.
    """
    if wanted == shown:
        return Fit.FULL
    ours, theirs = parse(wanted), parse(shown)
    if not 0 < len(ours.parts) <= len(theirs.parts) or ours.clone not in ("", theirs.clone):
        return Fit.NONE
    if not all(map(_agree, reversed(ours.parts), reversed(theirs.parts))):
        return Fit.NONE
    if not all(said in shown for said in _UNSAID.findall(wanted.removesuffix("@plt"))):
        return Fit.NONE
    if not ours.clone and _PIECE.search(theirs.clone):
        return Fit.NONE if ".cold" in theirs.clone else Fit.LOOSE
    is_whole = len(ours.parts) == len(theirs.parts)
    is_other_overload = ours.parts[-1].parameters[-1:] not in ("", theirs.parts[-1].parameters[-1:])
    return Fit.FULL if is_whole and not is_other_overload else Fit.LOOSE


def _agree(ours: _Part, theirs: _Part) -> bool:
    parameters = theirs.parameters
    if ours.parameters.endswith(")"):
        parameters = parameters[: parameters.rfind(")") + 1]
    return (
        ours.word == theirs.word
        and ours.arguments in ("", theirs.arguments, _SCOPES.sub("", theirs.arguments))
        and ours.parameters in ("", parameters, _SCOPES.sub("", parameters))
    )


@lru_cache(1024)
def parse(name: str) -> Name:
    clone = ""
    if found := _CLONE.search(name):
        name, clone = name[: found.start()], found[found.lastindex or 0]
    name = _RECEIVER.sub(lambda found: found[1] or found[2] or "", _UNSAID.sub("", name))
    return Name(tuple(_parts(name)), clone)


def _parts(name: str) -> list[_Part]:
    parts, spaced = [_Part("")], False
    for token in outermost(name):
        last = parts[-1]
        if token == " ":
            spaced = True
            continue
        if token in ("::", ".", "/"):
            parts.append(_Part(""))
        elif token[0] == "(" or (last.parameters and token in _QUALIFIERS):
            parts[-1] = last._replace(parameters=last.parameters + token.replace(" ", ""))
        elif token[0] == "<" and not last.word and len(parts) == 1 and token[-1] == ">":
            parts = _self_type(token[1:-1]) or [_Part(token)]
        elif token[0] == "<" and not last.word and len(parts) > 1 and token[:6] != "<impl ":
            # Rust's `f::<T>`.
            parts[-2:] = [parts[-2]._replace(arguments=token.replace(" ", ""))]
        elif token[0] in "<[" and last.word:
            parts[-1] = last._replace(arguments=last.arguments + token.replace(" ", ""))
        elif spaced and last.word[:1] not in ("", "[") and token not in "*&":
            # What came before is the type that a template returns, or says what a thunk is.
            parts = [_Part(" ".join(token.split()))]
        else:
            parts[-1] = last._replace(word=last.word + " ".join(token.split()))
        spaced = False
    return [part._replace(word=re.sub(r" (?=\W)", "", part.word)) for part in parts]


def _self_type(text: str) -> list[_Part]:
    """Of Rust's `<T>` or `<T as Trait>`."""
    own, *trait = divide(text, " as ")
    *scopes, last = _parts(own)
    return [*scopes, last._replace(arguments=last.arguments + "".join(trait).replace(" ", ""))]


def outermost(text: str) -> list[str]:
    """Its words and signs, with all that lies between a pair of brackets as one."""
    tokens: list[str] = []
    depth = 0
    for token in _TOKEN.findall(text):
        if depth:
            tokens[-1] += token
        else:
            tokens.append(token)
        depth = max(depth + (token in _OPENING) - (token in _CLOSING), 0)
    return tokens


def divide(text: str, separator: str) -> list[str]:
    """As `split`, but never inside brackets, an operator's name or a longer run of dots."""
    tokens, wanted = outermost(text), outermost(separator)
    pieces, index = [""], 0
    while index < len(tokens):
        if tokens[index : index + len(wanted)] == wanted:
            pieces.append("")
            index += len(wanted)
        else:
            pieces[-1] += tokens[index]
            index += 1
    return pieces
