"""These calls ask the Hugging Face Hub with a deadline. Its own clients retry a dead network for minutes."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from huggingface_hub import HfApi

WAIT_SECONDS = 5


def hub_client() -> "HfApi":
    from huggingface_hub import HfApi

    return HfApi(endpoint=os.environ.get("HF_ENDPOINT"))


def repository_info(name: str, revision: str | None, repo_type: str = "model") -> Any:
    """Return the Hub's facts about a repository, which include its commit and its files with their sizes."""
    return _with_deadline(
        hub_client().repo_info, repo_id=name, revision=revision, repo_type=repo_type, files_metadata=True
    )


def is_refusal(error: Exception) -> bool:
    """Return whether the Hub said no, which is not the same as being busy or out of reach."""
    from huggingface_hub.errors import HfHubHTTPError, HFValidationError

    denied = isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404)
    return denied or isinstance(error, HFValidationError)


def _with_deadline(question: Callable[..., Any], **arguments: Any) -> Any:
    """Return the answer to one of the client's calls. Raise the client's own errors, or TimeoutError."""
    answer = Future[Any]()

    def ask() -> None:
        try:
            answer.set_result(question(**arguments, timeout=WAIT_SECONDS))
        except Exception as error:
            answer.set_exception(error)

    # In a thread, because looking up a host's name ignores the timeout.
    threading.Thread(target=ask, daemon=True).start()
    return answer.result(WAIT_SECONDS)
