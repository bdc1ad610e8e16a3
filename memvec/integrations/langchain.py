"""A LangChain retriever, and the tools as LangChain tools."""

from typing import Any

from pydantic import ConfigDict, Field

from memvec.agent.session import Session
from memvec.agent.toolkit import Toolkit
from memvec.caller import Caller
from memvec.integrations.documents import retrieve
from memvec.integrations.extras import extra

with extra("langchain"):
    from langchain_core.callbacks import (
        AsyncCallbackManagerForRetrieverRun,
        CallbackManagerForRetrieverRun,
    )
    from langchain_core.documents import Document
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.runnables.config import run_in_executor
    from langchain_core.tools import BaseTool, StructuredTool, ToolException


class MemvecRetriever(BaseRetriever):
    """`recall` as one caller, or within one session. `invoke` also takes `recall`'s options."""

    # A misspelt filter must not quietly widen the search.
    model_config = ConfigDict(extra="forbid")

    caller: Caller | Session
    k: int = 5
    search_kwargs: dict[str, Any] = Field(default_factory=dict)
    """More of `recall`'s options, such as `scopes` or `where`."""

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        options = {"k": self.k, **self.search_kwargs, **options}
        options.pop("verbose", None)  # LangChain's own, for its callbacks
        found = retrieve(self.caller, query, options.pop("k"), options)
        return [Document(hit.text, id=hit.memory.id, metadata=about) for hit, about in found]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        # The inherited method does the same, but takes no options.
        return await run_in_executor(
            None, self._get_relevant_documents, query, run_manager=run_manager.get_sync(), **options
        )


def as_tools(toolkit: Toolkit) -> list[BaseTool]:
    """The toolkit's tools, for `create_agent` or a `ToolNode`. A refusal is an error message."""

    def tool(schema: dict[str, Any]) -> BaseTool:
        def run(**arguments: Any) -> str:
            result = toolkit.call(schema["name"], arguments)
            if result.is_error:
                raise ToolException(result.text)
            return result.text

        return StructuredTool(
            name=schema["name"],
            description=schema["description"],
            args_schema=schema["parameters"],
            func=run,
            handle_tool_error=True,
        )

    return [tool(each) for each in toolkit.schemas()]
