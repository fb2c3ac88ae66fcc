"""What a shared link opens: an answer as it was, or a page with its time frozen."""

from ocimon.storage.records import SharedView
from ocimon.ui import plain
from ocimon.ui.state.visit import current
from ocimon.ui.widgets.chat import draw_turn
from ocimon.ui.widgets.redirect import redirect

visit = current()
share = visit.services.store.open_share(visit.address["link"])
if isinstance(share.content, SharedView):
    redirect(share.content.page, share.content.params)
else:
    plain.caption(f"Shared by {share.author} at {visit.time(share.created)}. These figures do not change.")
    draw_turn(visit, share.content, "shared", own=False)
