"""This module offers ocimon's tools to a LangChain agent."""

import functools
import json
from typing import Any

from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _, using_language
from ocimon.integrations import RESULT_BYTES
from ocimon.metrics.layer import MetricsLayer, open_layer
from ocimon.storage.team import with_mutes
from ocimon.tools.kit.digest import digest
from ocimon.tools.registry import TOOLS, run
from ocimon.tools.view import View

try:
    from langchain_core.tools import BaseTool, StructuredTool, ToolException
except ImportError as error:
    raise OcimonError(_("LangChain is not installed."), _("Run: pip install 'ocimon[langchain]'")) from error


def tools(
    layer: MetricsLayer | None = None, *, demo: bool = False, view: View | None = None
) -> list[BaseTool]:
    """Each tool returns bounded JSON with real names. Its results and errors are in the view's language.

    Without a `layer`, the first call connects to OCI.
    """
    connected, asker = functools.cache(lambda: layer or open_layer(demo)), view or View()

    def wrap(name: str) -> BaseTool:
        @using_language(asker.language)
        def call(**arguments: Any) -> str:
            try:
                result = run(name, arguments, connected(), with_mutes(asker, connected()))
            except OcimonError as error:
                # The agent reads this and can try again; any other exception would end its run.
                raise ToolException(str(error)) from error
            return json.dumps(digest(result, RESULT_BYTES), ensure_ascii=False)

        tool = TOOLS[name]
        return StructuredTool(
            name=name,
            description=tool.description,
            args_schema=tool.schema(),
            func=call,
            handle_tool_error=True,
        )

    return [wrap(name) for name in TOOLS]
