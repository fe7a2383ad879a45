"""Buckets and web servers."""

import base64
import contextlib
import functools
import html
import os
import re
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, unquote, urljoin, urlsplit

from ..errors import DataError, ReadError
from . import ahead
from .clients import client, is_address, obstore, options_for
from .copies import Copy
from .folders import Folder
from .sources import ByteSource

T = TypeVar("T")
SCHEMES = "s3", "gs", "az", "http", "https"
ATTEMPTS, FIRST_PAUSE = 4, 0.1  # of our own, for what obstore does not try again
SMALL = 2**22  # bytes. A larger file on a server without ranges is copied to disk.
MAX_INDEX = 2**28
PUBLIC_OPTIONS = re.compile(r"endpoint|region|url|account_name|bucket|container|time|skip_|allow_")


class Stat(NamedTuple):
    length: int
    tag: str  # changes with the content


class Host:
    """A bucket or a server that the user named. What it says of a file holds while it is in use."""

    def __init__(self, root: str, options: Mapping[str, Any]) -> None:
        self.root, self.is_web = root, root.startswith("http")
        self.options = options_for(root.partition(":")[0], options)
        where = (value for name, value in sorted(self.options.items()) if is_address(name))
        self.identity = " ".join(
            [*map(str, where), str(self.options.get("account_name", "")), root]
        )
        self.stats: dict[str, Stat] = {}
        self.queries: dict[str, str] = {}  # of signed URLs, by their paths
        self.has_ranges, self.opened, self.opened_at = True, os.urandom(8).hex(), time.time()
        obstore()
        ahead.note_use()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        ahead.note_use()

    def __repr__(self) -> str:
        return self.root

    def log_in(self, user: str, password: str) -> None:
        own = self.options["client_options"] = dict(self.options.get("client_options", {}))
        secret = base64.b64encode(f"{unquote(user)}:{unquote(password)}".encode()).decode()
        own["default_headers"] = {
            **own.get("default_headers", {}),
            "Authorization": f"Basic {secret}",
        }

    def stat(self, key: str) -> Stat:
        if key not in self.stats and ahead.wishes():
            asking = functools.partial(self.stat, key)
            ahead.check_arrived([ahead.begun((self.opened, key), 0, 0, 0, asking)], content=False)
        if key not in self.stats:
            # A signed URL is for GET alone.
            options = {"range": (0, 1)} if self._query(key) and self.has_ranges else {"head": True}
            try:
                self.stats[key] = self._stat(
                    self._asked(key, lambda c: c.get(key, options=options)).meta
                )
            except _NoRanges:
                self.stats[key] = self._stat(self._asked(key, lambda c: c.get(key)).meta)
        return self.stats[key]

    def read(self, key: str, start: int, stop: int | None) -> bytes:
        if known := self.stats.get(key):
            stop = None if stop is None or stop >= known.length else stop
            if start and start >= known.length:
                return b""
        if stop is not None and stop <= start:
            return b""
        if not start and stop is None:
            return self._get(key, None)
        if self.has_ranges:
            with contextlib.suppress(_NoRanges):
                return self._get(key, {"offset": start} if stop is None else (start, stop))
        if self.stat(key).length <= SMALL:
            return self._get(key, None)[start:stop]
        return Copy(RemoteFile(self, key), RemoteFile.stream).read(start, stop)

    def stream(self, key: str) -> Iterator[bytes]:
        with self._explained(key):
            yield from map(bytes, self._asked(key, lambda c: c.get(key)).stream())

    def listing(self, key: str) -> tuple[list[str], list[str]] | None:
        """The names of a folder's files and folders; None if they cannot be listed."""
        if self.is_web:
            return self._index(key)
        try:
            found = self._asked(key, lambda c: c.list_with_delimiter(key or None))
        except _Forbidden:
            return None
        start = len(key) + bool(key)
        for meta in found["objects"]:
            self.stats.setdefault(meta["path"], self._stat(meta))
        files = [meta["path"][start:] for meta in found["objects"]]
        folders = [path[start:].strip("/") for path in found["common_prefixes"]]
        # Consoles make an empty object for each folder.
        return [name for name in files if name and name not in folders], list(filter(None, folders))

    def _get(self, key: str, span: object) -> bytes:
        def get(store: Any) -> tuple[Any, bytes]:
            result = store.get(key, options={"range": span} if span else {})
            return result.meta, bytes(result.bytes())

        try:
            meta, content = self._asked(key, get)
        except _PastTheEnd:
            return b""
        stat = self._stat(meta)
        if span and self.stats.setdefault(key, stat) != stat:
            raise ReadError(f"{self.root}/{key} has changed; open the dataset again")
        self.stats[key] = stat
        return content

    def _stat(self, meta: Any) -> Stat:
        if meta["e_tag"]:
            return Stat(meta["size"], meta["e_tag"].removeprefix("W/").strip('"'))
        # A time in whole seconds tells nothing of a file that may change again within one.
        edited = meta["last_modified"].timestamp()
        settled = 0 < edited < self.opened_at - 2
        return Stat(meta["size"], f"{edited}" if settled else f"{edited} {self.opened}")

    def _query(self, key: str) -> str:
        while key and key not in self.queries:
            key = key.rpartition("/")[0]
        return self.queries.get(key, "")

    def _asked(self, key: str, ask: Callable[[Any], T]) -> T:
        query = self._query(key) if self.queries else ""
        url = f"{self.root}/?{query}" if query else self.root
        for attempt in range(ATTEMPTS - 1):
            with contextlib.suppress(_Cut), self._explained(key):
                return ask(client(url, self.options))
            time.sleep(FIRST_PAUSE * 2**attempt)
        with self._explained(key):
            return ask(client(url, self.options))

    @contextlib.contextmanager
    def _explained(self, key: str) -> Iterator[None]:
        """obstore's errors as ours, in one line that holds no secret."""
        try:
            yield
        except (ReadError, DataError, ImportError):
            raise
        except Exception as error:
            text, name = self._without_secrets(str(error)), f"{self.root}/{key}"
            cause = " ".join(text.partition("Debug source:")[0].split())[:400]
            if isinstance(error, FileNotFoundError) and "NoSuchBucket" not in text:
                raise DataError(f"{name} does not exist; restore it, or check its folder") from None
            if "RangeNotSupported" in text or "NotPartial" in text:
                self.has_ranges = False
                raise _NoRanges(f"{name} cannot be read in parts") from None
            if re.search(r"\b416 (Range|Requested)", text):
                raise _PastTheEnd(f"{name} is shorter than was asked") from None
            if re.search(r"\b40[13] (Forbidden|Unauthorized)", text):
                remedy = "check the credentials in storage_options or the environment"
                raise _Forbidden(f"{name} was refused ({cause}); {remedy}") from None
            timeout = " after a timeout" if re.search(r"(?i)timed? ?out", text) else ""
            cut = (
                re.search(r"(?i)body|connection|sending request", cause) and "retries" not in cause
            )
            raise (_Cut if cut else ReadError)(
                f"{name} could not be read{timeout}: {cause}"
            ) from None

    def _without_secrets(self, text: str) -> str:
        text = re.sub(r"(://[^\s?]*)\?\S+", r"\1", text)
        # A server's own words may quote a key; its code for the error is enough.
        text = re.sub(r"(?s)<\?xml.*?<Code>(\w+)</Code>.*?</Error>", r"\1", text)
        secret = re.compile("KEY|SECRET|TOKEN|SAS")
        ours = {n: v for n, v in os.environ.items() if n.startswith(("AWS", "AZURE", "GOOGLE"))}
        found = [value for name, value in ours.items() if secret.search(name)]
        for value in [*_secrets(self.options), *found, *self.queries.values()]:
            text = text.replace(value, "...") if len(value) > 3 else text
        return text

    def _index(self, key: str) -> tuple[list[str], list[str]] | None:
        """The links of the page that web servers make for a folder. obstore cannot fetch one whose
        length is not given."""
        url = f"{self.root}/{quote(key)}".rstrip("/") + "/"
        request = urllib.request.Request(f"{url}?{query}" if (query := self._query(key)) else url)
        for name, value in (
            self.options.get("client_options", {}).get("default_headers", {}).items()
        ):
            request.add_unredirected_header(name, value)
        for attempt in range(ATTEMPTS):
            try:
                with urllib.request.urlopen(request, timeout=30) as reply:
                    if reply.headers.get_content_type() != "text/html":
                        return None
                    page = reply.read(MAX_INDEX)
                    if not reply.length:  # none of it is missing
                        return _linked(page.decode(errors="replace"), url)
                cause: object = "the reply was cut off"
            except urllib.error.HTTPError as error:
                if error.code in (400, 401, 403, 404, 405, 410, 501):
                    return None
                cause = error
            except Exception as error:
                cause = error
            time.sleep(FIRST_PAUSE * 2**attempt)
        raise ReadError(f"{url} could not be listed: {self._without_secrets(str(cause))}")


class RemoteFile(ByteSource):
    remote = True

    def __init__(self, host: Host, inner: str) -> None:
        self.host, self.inner = host, inner
        self.name = self.path = f"{host.root}/{inner}"
        self.key = f"{host.identity}/{inner}"

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        return self.host.read(self.inner, start, stop)

    def version(self) -> object:
        return tuple(self.host.stat(self.inner))

    def length(self) -> int:
        return self.host.stat(self.inner).length

    def known_length(self) -> int | None:
        stat = self.host.stats.get(self.inner)
        return stat.length if stat else None

    def stream(self) -> Iterator[bytes]:
        return self.host.stream(self.inner)

    def exists(self) -> bool:
        try:
            self.host.stat(self.inner)
        except DataError:
            return False
        return True


class RemoteFolder(Folder):
    """`folder_at` gives its neighbours, so that each is listed once."""

    def __init__(self, host: Host, inner: str, folder_at: Callable[[str], Folder]) -> None:
        super().__init__(f"{host.root}/{inner}".rstrip("/"))
        self.host, self.inner, self._folder_at = host, inner, folder_at
        self.prefix = f"{self.path}/"

    @functools.cached_property
    def _found(self) -> tuple[list[str], list[str]] | None:
        return self.host.listing(self.inner)

    @property
    def listed(self) -> bool:
        return self._found is not None

    def above(self) -> Folder:
        return self._folder_at(self.path.rpartition("/")[0]) if self.inner else self

    def scan(self) -> tuple[list[str], list[Folder]]:
        files, folders = self._found or ([], [])
        return files, [self._folder_at(self.prefix + name) for name in folders]

    def file(self, *names: str) -> str | None:
        if self.listed:
            return super().file(*names)
        for name in names:
            # Without the right to list, a missing file is refused too.
            with contextlib.suppress(_Forbidden):
                if RemoteFile(self.host, f"{self.inner}/{name}".lstrip("/")).exists():
                    return self.prefix + name
        return None


class _NoRanges(ReadError):
    pass


class _PastTheEnd(ReadError):
    pass


class _Forbidden(ReadError):
    pass


class _Cut(ReadError):
    pass


def _secrets(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        if isinstance(value, Mapping):
            yield from _secrets(value)
        elif isinstance(value, str) and not PUBLIC_OPTIONS.search(name):
            yield value


def _linked(page: str, url: str) -> tuple[list[str], list[str]]:
    """What a page's links name directly below it."""
    files, folders, home = dict[str, bool](), dict[str, bool](), unquote(url)
    for link in re.findall(r"""(?i)href=(?:"([^"]*)"|'([^']*)')""", page):
        with contextlib.suppress(ValueError):
            target = urlsplit(urljoin(url, html.unescape("".join(link))))
            path = unquote(target._replace(query="", fragment="").geturl())
            name, slash, deeper = path.removeprefix(home).partition("/")
            if path.startswith(home) and name not in ("", ".", "..") and not deeper:
                (folders if slash else files)[name] = True
    return list(files), list(folders)
