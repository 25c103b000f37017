"""Starting the app: its socket on the loopback interface, its workers, and the browser."""

import secrets
import socket
import tempfile
import threading
import webbrowser
from contextlib import suppress
from html import escape
from pathlib import Path

from jeffreys.app.workers import Workers
from jeffreys.atomic import cause_of
from jeffreys.errors import InputError
from jeffreys.study.study import require_file
from jeffreys.text import Language, tr

_HOST = "127.0.0.1"


def serve(
    file: str | None, *, home: Path, port: int, browser: bool, language: Language | None
) -> None:
    """Serve until Ctrl-C. Port 0 is any free one."""
    if file is not None:
        require_file(Path(file).expanduser(), file)
    with _listening(port) as listener, tempfile.TemporaryDirectory() as private:
        # The workers load their libraries while this process loads its own.
        workers = Workers()
        import uvicorn

        from jeffreys.app.guard import Guard
        from jeffreys.app.routes import Routes
        from jeffreys.app.workspace import Workspace

        workspace = Workspace(home)
        if file is not None:
            workspace.open(file)
        token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
        address = f"http://{_HOST}:{port}/{token}/"
        app = Guard(Routes(workspace, workers, language).application(token), token, port)
        running = tr(
            "The app is at this address until you press Ctrl-C:",
        )
        print(running.render(language or "en"), address, sep="\n", flush=True)
        if browser:
            _open_browser(address, Path(private))
        # An access log would hold the token.
        config = uvicorn.Config(
            app,
            log_level="critical",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listening(port: int) -> socket.socket:
    try:
        listener = socket.create_server((_HOST, port))
    except (OSError, OverflowError) as error:
        raise InputError(
            tr(
                "Cannot serve on port {port}: {cause}. Choose another, or leave out --port.",
                port=port,
                cause=cause_of(error),
            )
        ) from None
    # Connections inherit this. Without it, the small pieces of an answer would wait for each other.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _open_browser(address: str, private: Path) -> None:
    """By way of a private file, since other users can read the arguments of a process."""
    page = private / "jeffreys.html"
    page.write_text(f'<meta http-equiv="refresh" content="0; url={escape(address)}">')
    threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
