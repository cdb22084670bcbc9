"""Asking before the user's own work is lost."""

from collections.abc import Callable

from ghostviewer.app.commands.workspaces import save
from ghostviewer.app.context import Context
from ghostviewer.app.widgets.choosing import offer_to_save
from ghostviewer.workflows.session.documents import Document


def when_free_to_leave(context: Context, for_document: Document | None, go_on: Callable[[], object]) -> None:
    """Call `go_on` now, or once the user has saved or given up what would be lost. None stands for losing all."""
    lost = context.state.unsaved_work(for_document)
    if not (lost and context.may_ask and context.state.document.value):
        go_on()
        return
    listed = " and ".join(filter(None, (", ".join(lost[:-1]), lost[-1])))
    text = f"Save the {listed} of {context.state.document.value.title} in a workspace first?"
    offer_to_save(context.window, text, lambda: save(context, go_on), go_on)
