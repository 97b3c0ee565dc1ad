"""Writes Usher policies in Python: subclass `Policy` as `Admission`.

Objects are plain dicts, cut to the paths that `needs` declares. A path is a
JSON Pointer; with the prefix `template:` it starts at the pod template.
"""

import contextlib
import inspect
import io
import json
import os
import traceback
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Literal, TypeVar

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports import admission
from wit_world.imports import log as host_log
from wit_world.imports import lookup

Json = dict[str, Any]
T = TypeVar("T")

WORKLOADS = [
    "core/Pod",
    "core/ReplicationController",
    "apps/Deployment",
    "apps/ReplicaSet",
    "apps/StatefulSet",
    "apps/DaemonSet",
    "batch/Job",
    "batch/CronJob",
]


def pointer(base: str, *keys: str | int) -> str:
    """The path of `keys` below `base`, with `~` and `/` in them escaped."""
    escaped = (str(key).replace("~", "~0").replace("/", "~1") for key in keys)
    return "/".join([base, *escaped])


def log(message: str, level: Literal["debug", "info", "warn", "error"] = "info") -> None:
    """Records a message for the author and the operator. So does `print`."""
    host_log.write(host_log.Level[level.upper()], message)


class UnknownError(Exception):
    """A lookup that the host cannot answer, such as one made with no cluster."""


def get(kind: str, name: str, **query: object) -> Json | None:
    """One object of a declared kind, or None. Also takes `namespace` and `fresh`."""
    found: Json | None = _answer(lookup.get(json.dumps({"kind": kind, "name": name, **query})))
    return found


def find(kind: str, **query: object) -> list[Json]:
    """The objects of a declared kind. Also takes `namespace` and `where`."""
    return _answer(lookup.list(json.dumps({"kind": kind, **query}))) or []


def _answer(answer: lookup.Answer) -> Any:
    if isinstance(answer, lookup.Answer_Unknown):
        raise UnknownError(answer.value)
    return json.loads(answer.value) if isinstance(answer, lookup.Answer_Found) else None


class Review:
    """One request, and the policy's answer to it."""

    def __init__(self, request: admission.Request) -> None:
        self.context: Json = json.loads(request.context)
        self.object: Json = json.loads(request.object or "{}")
        self.old_object: Json | None = json.loads(request.old_object or "null")
        self.outcome = admission.Outcome(edits=[], findings=[], extensions=None)

    def get(self, path: str) -> Any:
        """The value at a path of the object as it was sent, or None."""
        if path.startswith("template:"):
            path = self.context["podTemplate"] + path.removeprefix("template:")
        value: Any = self.object
        for key in path.split("/")[1:]:
            if isinstance(value, dict):
                value = value.get(key.replace("~1", "/").replace("~0", "~"))
            elif isinstance(value, list) and key.isdecimal() and int(key) < len(value):
                value = value[int(key)]
            else:
                return None
        return value

    def containers(self) -> Iterator[tuple[str, Json]]:
        """The path and value of each container, init and ephemeral ones included."""
        for field in ("initContainers", "containers", "ephemeralContainers"):
            path = pointer("template:/spec", field)
            for index, container in enumerate(self.get(path) or []):
                yield pointer(path, index), container or {}

    def deny(self, rule: str, path: str | None, message: str) -> None:
        """Refuses the request. The message should say how to fix it."""
        self._report(rule, admission.Severity.VIOLATION, path, message)

    def deny_change(self, rule: str, path: str | None, message: str) -> None:
        """Refuses what is changed, or who changes it. It never counts as an old violation."""
        if not self.context.get("recheck"):
            self.deny(rule, path, message)

    def advise(self, rule: str, path: str | None, message: str) -> None:
        """Tells the client, without refusing."""
        self._report(rule, admission.Severity.ADVICE, path, message)

    def set(self, path: str, value: Any) -> None:
        """Puts a value at a path, creating its parents."""
        self.outcome.edits.append(admission.Edit_Set(_assignment(path, value)))

    def append(self, path: str, value: Any) -> None:
        """Adds a value to the list at a path, creating it."""
        self.outcome.edits.append(admission.Edit_Append(_assignment(path, value)))

    def remove(self, path: str) -> None:
        """Removes what is at a path, if anything is."""
        self.outcome.edits.append(admission.Edit_Remove(path))

    def _report(self, rule: str, severity: admission.Severity, path: str | None, text: str) -> None:
        self.outcome.findings.append(admission.Finding(rule, severity, path, text))


def _assignment(path: str, value: Any) -> admission.Assignment:
    return admission.Assignment(path, json.dumps(value, allow_nan=False))


class Policy(exports.Admission):
    """A policy. The subclass's docstring is its manual."""

    name: ClassVar[str]
    version: ClassVar[str] = "0.1.0"
    phase: ClassVar[Literal["validate", "mutate"]] = "validate"
    #: A JSON Schema for each setting. One without a `default` is required.
    schema: ClassVar[dict[str, Json]] = {}
    #: The Policy's settings, with the defaults filled in.
    settings: ClassVar[Json] = {}

    def needs(self) -> Json:
        """`kinds`, `reads`, `writes`, `lookups` and so on. Raise to refuse the settings."""
        raise NotImplementedError("define needs(self)")

    def review(self, review: Review) -> None:
        """Judges or edits one request."""
        raise NotImplementedError("define review(self, review)")

    def describe(self) -> str:
        return json.dumps(
            {
                "name": self.name,
                "version": self.version,
                "documentation": inspect.cleandoc(self.__doc__ or ""),
                "phase": self.phase,
                "settings": {
                    "type": "object",
                    "properties": self.schema,
                    "required": [key for key, one in self.schema.items() if "default" not in one],
                    "additionalProperties": False,
                },
            }
        )

    def configure(self, settings: str) -> str:
        defaults = {key: one["default"] for key, one in self.schema.items() if "default" in one}
        # On the class, since componentize-py may make an instance for each export.
        type(self).settings = defaults | json.loads(settings)
        return _guarded(lambda: json.dumps(self.needs()))

    def evaluate(self, request: admission.Request) -> admission.Outcome:
        review = _guarded(lambda: Review(request))
        _guarded(lambda: self.review(review))
        return review.outcome


def _guarded(call: Callable[[], T]) -> T:
    """Logs what a call prints, and turns its exception into the contract's error."""
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            return call()
    except Exception as error:
        raise Err(f"{type(error).__name__}: {error}{_location(error)}") from error
    finally:
        for line in printed.getvalue().splitlines():
            log(line)


def _location(error: Exception) -> str:
    """The innermost line that is neither this module's nor the standard library's."""
    library = os.path.dirname(os.__file__) + "/"
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        file = frame.f_code.co_filename
        if frame.f_globals is not globals() and not file.startswith((library, "<")):
            return f" at {os.path.basename(file)}:{line}"
    return ""
