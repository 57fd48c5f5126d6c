"""What the commands share: how one is declared, and the options for a KB and a linker."""

import os
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from math import inf
from typing import TYPE_CHECKING, Any

from ..kb_index.server.address import API_KEY, CA_FILE, PASSWORD, USER
from ..model.config import DEFAULT_MODEL, model_for
from ..model.effort import DEFAULT_EFFORT, EFFORTS

if TYPE_CHECKING:
    from ..model.linker import Linker

Add = Callable[..., Any]
_LOCATION = "an index folder, or http(s)://host:port/name on Elasticsearch or OpenSearch"


def command(group: Any, name: str, run: Callable[..., None], summary: str) -> Add:
    """Declares a command, and gives its `add_argument`."""
    parser = group.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run)
    parser.add_argument("--quiet", action="store_true", help="show no progress")
    return parser.add_argument


def command_group(top: Any, name: str, summary: str) -> Any:
    return top.add_parser(name, help=summary).add_subparsers(required=True, metavar="COMMAND")


def at_least(lowest: int, kind: type) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not lowest <= (value := kind(text)) < inf:
            raise ArgumentTypeError(f"must be {lowest} or more")
        return value

    return number


def kb_options(add: Add, name: str = "--kb") -> None:
    """The options of every command that reaches a KB."""
    add(name, required=True, metavar="KB", help=_LOCATION)
    for option, variable in (
        ("--es-api-key", API_KEY),
        ("--es-user", USER),
        ("--es-password", PASSWORD),
        ("--es-ca-file", CA_FILE),
    ):
        kind = option.rpartition("-")[2].upper()
        add(option, action=_SetVariable, const=variable, metavar=kind, help=f"or set {variable}")


class _SetVariable(Action):
    """Credentials live only in the environment, so that no job's settings hold them."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, values: Any, option_string: Any = None
    ) -> None:
        os.environ[self.const] = values
        if self.const == USER and not namespace.es_api_key:  # an option outranks the environment
            os.environ.pop(API_KEY, None)
        setattr(namespace, self.dest, True)


def optional_kb_options(add: Add) -> None:
    kb_options(lambda *names, **options: add(*names, **options | {"required": False}))


def device_option(add: Add) -> None:
    add("--device", choices=["cpu", "cuda"], help="default: cuda if there is one")


def linking_options(add: Add) -> None:
    device_option(add)
    add(
        "--model",
        default=DEFAULT_MODEL,
        metavar="NAME|DIR",
        help="english, multilingual or a model folder; default: by the KB's language",
    )
    add("--effort", default=DEFAULT_EFFORT, choices=EFFORTS, help="default: %(default)s")
    add("--concepts", action="store_true", help="also link common nouns")
    add(
        "--min-score",
        type=float,
        default=0.0,
        metavar="P",
        help="turn links with a lower score, from 0 to 1, into NIL",
    )
    add("--coref", action="store_true", help="also link pronouns and noun phrases, by coreference")
    add("--coref-model", metavar="DIR", help="coreference weights from `m3link train`")
    add("--backbone", metavar="DIR", help="a local copy of the model's backbone")


def linker_options(arguments: Namespace) -> dict[str, Any]:
    names = ("kb", "model", "effort", "concepts", "min_score", "coref", "coref_model")
    return {name: getattr(arguments, name) for name in (*names, "device", "backbone")}


def open_linker(arguments: Namespace) -> "Linker":
    from ..kb_index.store import open_kb
    from ..model.config import model_folder

    # A wrong path is refused before the seconds that torch takes to import.
    model_folder(model_for(arguments.model, open_kb(arguments.kb).info))
    from ..model.linker import Linker

    return Linker(**linker_options(arguments))
