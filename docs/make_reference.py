"""Write reference.md from the docstrings of the public names: `python docs/make_reference.py`."""

import importlib
import inspect
import re
import sys
from pathlib import Path

import onewarp as ow

SECTIONS = {
    "Samples and labels": ("sample", "picture"),
    "Datasets": ("datasets", "io", "codecs"),
    "Loading": ("loading",),
    "Pipelines": ("pipeline", "dialects"),
    "Operators": ("ops",),
    "Lidar": ("lidar",),
    "Errors": ("errors",),
}
MODULES = ("recipes", "color", "scores", "boxes3d")
FOR_FORMATS = ("Builder", "locate")
ADAPTERS = ("pytorch", "huggingface", "ultralytics", "ray")  # they import their frameworks
HEAD = """# Reference

Every public name, from its docstring; `python docs/make_reference.py` writes this page. Operators
also take `p` and `epochs`.
"""


def signature(value):
    """Without types, which an editor shows."""
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:  # an exception, or a protocol
        return ""
    hidden = {"self", "cls"}
    if inspect.isclass(value) and issubclass(value, ow.Operator) and value is not ow.Operator:
        hidden |= {"epochs", "p"} if value.p == 1 else {"epochs"}
    plain = [each.replace(annotation=each.empty) for each in parameters if each.name not in hidden]
    plain = [each.replace(default=...) if len(repr(each.default)) > 200 else each for each in plain]
    text = str(inspect.Signature(plain)).replace("=Ellipsis", "=...")
    return re.sub(r"<function (\S+) at \w+>", r"\1", text)


def prose(value):
    return inspect.cleandoc(value.__doc__ or "")


def members(kind):
    """Those that it defines and explains, or takes from a base that is not listed."""
    bases = [base for base in kind.__mro__ if base.__module__.startswith("onewarp.")]
    own = [base for base in bases if base is kind or base.__name__ not in ow.__all__]
    is_step = issubclass(kind, ow.Operator) and kind not in (ow.Operator, ow.Pipeline)
    for name in dict.fromkeys(name for base in own for name in vars(base)):
        member = inspect.getattr_static(kind, name)
        function = getattr(member, "fget", None) or getattr(member, "func", None)
        shown = name if function else None
        if function is None and inspect.isroutine(member):
            function = getattr(kind, name)
            shown = name + signature(function)
        if not shown or is_step or name.startswith("_"):
            continue
        if inspect.isroutine(function) and function.__doc__:
            first = " ".join(prose(function).partition("\n\n")[0].split())
            yield f"- `.{shown}`: {first}"


def entry(name, value):
    lines = [f"**`{name}`**`{signature(value)}`".removesuffix("``"), prose(value)]
    if inspect.isclass(value):
        lines.append("\n".join(members(value)))
    return "\n\n".join(filter(None, lines))


def public(module):
    names = getattr(module, "__all__", None) or [
        name
        for name, value in vars(module).items()
        if not name.startswith("_") and getattr(value, "__module__", "") == module.__name__
    ]
    values = {name: getattr(module, name) for name in sorted(names, key=str.lower)}
    return {n: v for n, v in values.items() if inspect.isclass(v) or inspect.isfunction(v)}


def page():
    parts, names = [HEAD.strip()], public(ow)
    for title, packages in SECTIONS.items():
        parts.append(f"## {title}")
        for name, value in list(names.items()):
            if value.__module__.split(".")[1] in packages:
                parts.append(entry(name, names.pop(name)))
    assert not names, f"no section holds {list(names)}"
    parts += ["## `onewarp.datasets`", *(entry(n, getattr(ow.datasets, n)) for n in FOR_FORMATS)]
    modules = {f"onewarp.{name}": getattr(ow, name) for name in MODULES}
    for name in ("visualize", *(f"adapters.{adapter}" for adapter in ADAPTERS)):
        modules[f"onewarp.{name}"] = importlib.import_module(f"onewarp.{name}")
    for title, module in modules.items():
        parts += [f"## `{title}`", *(entry(*each) for each in public(module).items())]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    target = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).with_name("reference.md")
    Path(target).write_text(page(), encoding="utf-8")
