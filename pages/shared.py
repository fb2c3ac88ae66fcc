"""What a shared link opens: an answer as it was, or a page with its time frozen."""

from ocimon.conversations.records import SharedView
from ocimon.ui import plain
from ocimon.ui.chat import draw_turn
from ocimon.ui.visit import current, go

visit = current()
share = visit.services.store.open_share(visit.address["link"])
if isinstance(share.content, SharedView):
    go({**dict.fromkeys(visit.address.params), **share.content.params}, share.content.page)
else:
    plain.caption(f"Shared by {share.author} at {visit.time(share.created)}. These figures do not change.")
    draw_turn(visit, share.content, "shared", own=False)
