"""The HTTP routes, and the thread that serves them. Nothing numerical is imported."""

import json
import mimetypes
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Self

import uvicorn
from anyio import CapacityLimiter, to_thread
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from ._address import Address
from ._security import SecurityMiddleware

if TYPE_CHECKING:
    from ._session import Session

STATIC_DIRECTORY = Path(__file__).parent / "static"
MAX_BODY_BYTES = 4 * 2**20  # A decision takes about 10 bytes for each image.
# A response to an unfinished query is delayed by this, and the page then asks again.
QUERY_WAIT_SECONDS = 0.5
# Decoding has its own few threads, so that it cannot delay a decision.
N_DECODING_THREADS = 2
_STARTING_STATUS: dict[str, object] = {
    "collectionVersion": None,
    "activities": [],
    "errors": [],
}


class Server:
    """A context manager that serves the page at `address`, from a thread.

    The page loads at once, and waits until `session` is set.
    """

    def __init__(self, address: Address) -> None:
        self.session: Session | None = None
        self._decoding_limiter = CapacityLimiter(N_DECODING_THREADS)
        # The Windows registry may map these to types that a browser refuses to run.
        mimetypes.add_type("text/javascript", ".js")
        mimetypes.add_type("text/css", ".css")
        routes = [
            Route("/api/status", self._get_status),
            Route("/api/collection", self._get_collection),
            Route("/api/images/{image_id:int}/{size}", self._get_image),
            Route("/api/operations", self._apply_operation, methods=["POST"]),
            Route("/api/queries", self._run_query, methods=["POST"]),
            Mount("/", StaticFiles(directory=STATIC_DIRECTORY, html=True)),
        ]
        application = Starlette(
            routes=[Mount(f"/{address.token}", routes=routes)],
            exception_handlers=dict.fromkeys([ValueError, OSError], _describe_error),
            max_body_size=MAX_BODY_BYTES,
        )
        config = uvicorn.Config(
            SecurityMiddleware(application, address.token),
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=5,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=self._server.run, args=[[address.socket]], daemon=True
        )

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.stop()

    def wait_until_stopped(self) -> None:
        # On Windows, only a join with a timeout can be interrupted.
        while self._thread.is_alive():
            self._thread.join(0.5)

    def stop(self) -> None:
        """Finish the requests in progress, and close the socket."""
        self._server.should_exit = True
        self.wait_until_stopped()

    def _require_session(self) -> "Session":
        if self.session is None:
            raise HTTPException(503, "The workspace is not open yet.")
        return self.session

    async def _get_status(self, request: Request) -> Response:
        session = self.session
        return _encode_json(session.get_status() if session else _STARTING_STATUS)

    def _get_collection(self, request: Request) -> Response:
        known_version = request.query_params.get("paths")
        return _encode_json(self._require_session().get_collection(known_version))

    async def _get_image(self, request: Request) -> Response:
        render_image = self._require_session().images.render_image
        arguments = request.path_params["image_id"], request.path_params["size"]
        try:
            content, media_type = await to_thread.run_sync(
                render_image, *arguments, limiter=self._decoding_limiter
            )
        except (ValueError, OSError, OverflowError) as error:
            return PlainTextResponse(_format_error(error), 404)
        # An id names one content, and the token changes with each run.
        headers = {"Cache-Control": "private, max-age=86400, immutable"}
        return Response(content, headers=headers, media_type=media_type)

    async def _apply_operation(self, request: Request) -> Response:
        apply_operation = self._require_session().apply_operation
        is_applied, reply = await to_thread.run_sync(
            apply_operation, await request.body()
        )
        return _encode_json(reply, 200 if is_applied else 409)

    async def _run_query(self, request: Request) -> Response:
        job = self._require_session().queries.get_or_start_job(await request.body())
        await to_thread.run_sync(job.done_event.wait, QUERY_WAIT_SECONDS)
        if not job.done_event.is_set():
            return _encode_json({"isDone": False})
        if job.error:
            return PlainTextResponse(_format_error(job.error), 400)
        return _encode_json({"isDone": True, "result": job.result})


def _encode_json(value: object, status_code: int = 200) -> Response:
    text = json.dumps(value, allow_nan=False, separators=(",", ":"))
    headers = {"Cache-Control": "no-store"}
    return Response(text, status_code, headers, "application/json")


def _format_error(error: BaseException) -> bytes:
    """Encode a message, which may contain the surrogates of a non-UTF-8 path."""
    return (str(error) or type(error).__name__).encode(errors="backslashreplace")


def _describe_error(request: Request, error: Exception) -> Response:
    """Refuse invalid input for good; after a failure of the disk, the page retries."""
    status_code = 503 if isinstance(error, OSError) else 400
    return PlainTextResponse(_format_error(error), status_code)
