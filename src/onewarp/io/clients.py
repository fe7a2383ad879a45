"""obstore's client for a bucket or a server, from a user's options and the usual places."""

import configparser
import contextlib
import importlib.machinery
import importlib.util
import os
import shutil
import sys
from collections.abc import Mapping
from datetime import timedelta
from types import ModuleType
from typing import Any

from ..errors import needs_extra
from ..kernels.forks import fork_safe_lock

# What fsspec, boto3 and pandas call them.
S3_NAMES = {
    "key": "access_key_id",
    "secret": "secret_access_key",
    "token": "session_token",
    "endpoint_url": "endpoint",
    "region_name": "region",
    "anon": "skip_signature",
}
RETRIES = {"max_retries": 8, "retry_timeout": timedelta(minutes=2)}
# A large label file may take any time, as long as it keeps coming.
TIMEOUTS = {"connect_timeout": "10s", "read_timeout": "30s", "timeout": "1day"}

_lock = fork_safe_lock()
_clients: dict[tuple[int, str, str], Any] = {}  # a parent's are kept, but never used
_inherited: list[ModuleType] = []


def obstore() -> Any:
    with _lock:
        try:
            if _inherited and sys.platform == "linux":
                _load_afresh(_inherited.pop())
            return importlib.import_module("obstore")
        except ImportError:
            raise ImportError(needs_extra("Reading from a URL", "obstore", "remote")) from None


def client(root: str, options: Mapping[str, Any]) -> Any:
    """For a URL without a path, such as s3://bucket."""
    key = os.getpid(), root, repr(options)
    if key not in _clients:
        stores, arguments = obstore().store, dict(options)
        arguments["retry_config"] = RETRIES | arguments.get("retry_config", {})
        arguments["client_options"] = TIMEOUTS | arguments.get("client_options", {})
        addresses = [root, *(value for name, value in options.items() if is_address(name))]
        if any(str(address).startswith("http://") for address in addresses):
            arguments["client_options"].setdefault("allow_http", True)
        kinds = {"s3": stores.S3Store, "gs": stores.GCSStore, "az": stores.AzureStore}
        _clients[key] = kinds.get(root[:2], stores.HTTPStore).from_url(root, **arguments)
    return _clients[key]


def is_address(option: str) -> bool:
    return option.lower().endswith(("endpoint", "base_url"))


def options_for(scheme: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """In obstore's words, with what the user's environment and files add."""
    options = dict(given)
    if headers := options.pop("headers", None):
        options["client_options"] = {
            "default_headers": headers,
            **options.get("client_options", {}),
        }
    if scheme.startswith("http"):
        return {
            name: options[name] for name in ("client_options", "retry_config") if name in options
        }
    options |= options.pop("client_kwargs", {})
    if scheme != "s3":
        return {"skip_signature" if name == "anon" else name: v for name, v in options.items()}
    named = {name.lower().removeprefix("aws_"): value for name, value in options.items()}
    return _with_aws_defaults({S3_NAMES.get(name, name): value for name, value in named.items()})


def _with_aws_defaults(options: dict[str, Any]) -> dict[str, Any]:
    """obstore reads the environment, but not the files of AWS's own tools."""
    profile = _aws_profile(options.pop("profile", None) or os.getenv("AWS_PROFILE", "default"))
    endpoints = [os.getenv(f"AWS_ENDPOINT{end}") for end in ("_URL_S3", "_URL", "")]
    if endpoint := next(filter(None, [*endpoints, profile.get("endpoint_url")]), None):
        options.setdefault("endpoint", endpoint)
    if "region" in profile and not (os.getenv("AWS_REGION") or os.getenv("AWS_DEFAULT_REGION")):
        options.setdefault("region", profile["region"])
    chosen = options.keys() & {"access_key_id", "skip_signature", "credential_provider"}
    if chosen or os.getenv("AWS_ACCESS_KEY_ID"):
        return options
    for name in ("access_key_id", "secret_access_key", "session_token"):
        if f"aws_{name}" in profile:
            options[name] = profile[f"aws_{name}"]
    roles = "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS"
    without_role = not any(name.startswith(roles) for name in os.environ)
    no_metadata = os.getenv("AWS_EC2_METADATA_DISABLED", "").lower() == "true"
    if "access_key_id" not in options and without_role and no_metadata:
        options["skip_signature"] = True
    return options


def _aws_profile(name: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for variable, file in (
        ("AWS_CONFIG_FILE", "config"),
        ("AWS_SHARED_CREDENTIALS_FILE", "credentials"),
    ):
        parser = configparser.RawConfigParser(strict=False)
        with contextlib.suppress(configparser.Error, UnicodeError):  # whose messages quote the file
            parser.read(os.path.expanduser(os.getenv(variable, f"~/.aws/{file}")), "utf-8-sig")
        for section in filter(parser.has_section, (name, f"profile {name}")):
            found |= parser[section]
    return found


def _note_fork() -> None:
    if extension := sys.modules.get("obstore._obstore"):
        _inherited[:] = [extension]


def _load_afresh(extension: ModuleType) -> None:
    """obstore's threads do not survive a fork, and it would wait for them for ever. It starts
    them once for each copy of its compiled module, so a forked process loads another copy."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "obstore"]:
        del sys.modules[name]
    os.environ.setdefault("TOKIO_WORKER_THREADS", "2")  # or each worker has one for every core
    copy = os.memfd_create("obstore")  # left open, so that a later copy gets another path
    with open(str(extension.__file__), "rb") as original, open(copy, "wb", closefd=False) as file:
        shutil.copyfileobj(original, file)
    loader = importlib.machinery.ExtensionFileLoader(extension.__name__, f"/proc/self/fd/{copy}")
    spec = importlib.machinery.ModuleSpec(extension.__name__, loader, origin=loader.path)
    package = importlib.util.find_spec("obstore")
    assert package and package.loader
    sys.modules["obstore"] = importlib.util.module_from_spec(package)
    sys.modules[extension.__name__] = fresh = importlib.util.module_from_spec(spec)
    loader.exec_module(fresh)
    fresh.__file__ = extension.__file__
    vars(sys.modules["obstore"])["_obstore"] = fresh
    package.loader.exec_module(sys.modules["obstore"])


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
