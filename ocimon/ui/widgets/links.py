"""This module writes links to other views as HTML."""

from html import escape
from urllib.parse import urlencode

from ocimon.server.sign_in import base_path
from ocimon.ui.state.url import HOME_PAGE, Changes
from ocimon.ui.state.visit import Visit


def address(visit: Visit, page: str, changes: Changes) -> str:
    """The address is escaped for HTML. It keeps the view, but leaves the wall unless it asks for it."""
    share = visit.url["link"] if page == "shared" else None
    query = urlencode(visit.url.on_page(page, {"wall": None, "link": share, **changes}))
    return escape(f"{base_path()}/{'' if page == HOME_PAGE else page}?{query}".removesuffix("?"))


def link(visit: Visit, page: str, changes: Changes, html: str, style: str = "", hint: str = "") -> str:
    """links.js follows such a link without loading the page anew."""
    title = f' title="{escape(hint)}"' if hint else ""
    return f'<a class="in-app {style}" href="{address(visit, page, changes)}"{title}>{html}</a>'
