"""Put the overlay's script into an unpacked Atlas web application, and take it out again."""

import html
import re
from importlib.resources import files
from pathlib import Path

from qss.model.errors import InvalidInput

SCRIPT = "qss-overlay.js"

_PAGES = ("index.html", "n/index.html", "n3/index.html")
_OUR_TAG = re.compile(rb"<script id=\"qss-overlay\"[^>]*></script>")
_BODY_END = b"</body>"


def script() -> bytes:
    return files("atlas_typedefs").joinpath(SCRIPT).read_bytes()


def install(webapp: Path, service_url: str) -> list[Path]:
    """Add the overlay to Atlas's pages, and return the files written. It is safe to repeat."""
    if not re.match(r"https?://\S+$", service_url, re.IGNORECASE):
        raise InvalidInput(f"the address of the page must start with http:// or https://, and {service_url!r} does not")
    contents = {webapp / "js" / SCRIPT: script()}
    for page, content in _pages_without_us(webapp).items():
        start, end, rest = content.rpartition(_BODY_END)
        if not end:
            raise InvalidInput(f"{page} has no </body> to put the script before")
        source = f"{'' if page.parent == webapp else '../'}js/{SCRIPT}"
        tag = f'<script id="qss-overlay" src="{source}" data-qss-url="{html.escape(service_url)}" defer></script>'
        contents[page] = start + tag.encode() + end + rest
    for file, content in contents.items():
        file.write_bytes(content)
    return list(contents)


def remove(webapp: Path) -> list[Path]:
    """Restore Atlas's pages as they were shipped, and return the files changed."""
    pages = {page: content for page, content in _pages_without_us(webapp).items() if content != page.read_bytes()}
    for page, content in pages.items():
        page.write_bytes(content)
    scripts = list(webapp.glob(f"js/{SCRIPT}"))
    for file in scripts:
        file.unlink()
    return [*scripts, *pages]


def _pages_without_us(webapp: Path) -> dict[Path, bytes]:
    if not (webapp / "WEB-INF").is_dir() or not (webapp / _PAGES[0]).is_file():
        raise InvalidInput(f"{webapp} is not an unpacked Atlas web application; it is usually server/webapp/atlas")
    pages = [page for name in _PAGES if (page := webapp / name).is_file()]
    return {page: _OUR_TAG.sub(b"", page.read_bytes()) for page in pages}
