"""This page opens a shared link: an answer as it was, or a page with its time frozen."""

from ocimon.core.i18n import _
from ocimon.storage.records import SharedView
from ocimon.ui import plain
from ocimon.ui.state.url import UrlState
from ocimon.ui.state.visit import current
from ocimon.ui.widgets.chat import draw_turn
from ocimon.ui.widgets.sharing import redirect

visit = current()
share = visit.services.store.open_share(visit.url["link"])
if isinstance(share.content, SharedView):
    redirect(share.content.page, UrlState(share.content.params).changed({"lang": visit.url["lang"]}))
else:
    time = visit.time(share.created)
    plain.caption(
        _("Shared by {author} at {time}. These figures do not change.", author=share.author, time=time)
    )
    draw_turn(visit, share.content, "shared", own=False)
