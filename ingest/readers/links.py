"""Find the links and tags in markdown, leaving code alone."""

import re
from functools import cache
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

from .names import one_line

_WIKILINK = re.compile(r"\[\[([^\[\]\n]{1,300})\]\]")
_TAG = re.compile(r"(?<!\S)#([\w/-]{0,50}[^\W\d][\w/-]{0,50})")
_NOTE_SUFFIX = re.compile(r"(?i)\.(?:md|markdown|mdx|txt)$")
_ATTACHMENT = re.compile(
    r"(?i)\.(?:png|jpe?g|gif|svg|webp|avif|bmp|heic|mp[34]|m4a|wav|ogg|mov|webm|zip|base|canvas)$"
)


def wikilinks(text: str) -> list[str]:
    """The notes that `[[links]]` in a property name."""
    return [target for link in _WIKILINK.findall(text) if (target := _wiki_target(link))]


def without_brackets(text: str) -> str:
    return _WIKILINK.sub(r"\1", text)


def links_and_tags(markdown: str) -> tuple[list[str], list[str]]:
    """Links are names or paths without alias, anchor or suffix. Attachments are not links."""
    links: list[str] = []
    tags: list[str] = []
    if "[" not in markdown and not _TAG.search(markdown):
        return links, tags
    for block in _parser().parse(markdown):
        previous = ""
        for token in block.children or ():
            if token.type == "wikilink":
                is_logseq_tag = previous.endswith("#")
                (tags if is_logseq_tag else links).append(_wiki_target(token.content))
            elif token.type == "link_open":
                links.append(_path_target(str(token.attrs["href"])))
            elif token.type == "text":
                tags += _TAG.findall(token.content)
            previous = token.content
    return [link for link in links if link], [tag for tag in tags if tag]


def _wiki_target(link: str) -> str:
    # Inside a table, Obsidian writes the alias bar as \|.
    return _note_name(re.split(r"\\?\||#|\^", link)[0])


def _path_target(href: str) -> str:
    path = unquote(href.partition("#")[0])
    is_local = not re.match(r"[a-zA-Z][\w+.-]*:|//", href)
    return _note_name(path) if is_local and _NOTE_SUFFIX.search(path) else ""


def _note_name(path: str) -> str:
    path = re.sub(r"^(?:\.{0,2}/)+", "", one_line(path))
    return "" if _ATTACHMENT.search(path) else _NOTE_SUFFIX.sub("", path)


def _wikilink_rule(state: StateInline, silent: bool) -> bool:
    match = _WIKILINK.match(state.src, state.pos, state.posMax)
    if match is None:
        return False
    if not silent:
        state.push("wikilink", "", 0).content = match[1]
    state.pos = match.end()
    return True


@cache
def _parser() -> MarkdownIt:
    # Indented text is an outline far more often than code. Unjoined, an escaped \# is no tag.
    parser = MarkdownIt("commonmark", {"html": False}).disable(["code", "text_join"])
    parser.inline.ruler.before("link", "wikilink", _wikilink_rule)
    return parser
