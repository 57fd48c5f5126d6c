"""The commands that look into a KB and keep it up. Each imports only what it needs."""

import json
from argparse import Namespace
from typing import TYPE_CHECKING, Any

from ..kb_index.errors import UserError
from .startup import import_arrow

if TYPE_CHECKING:
    from ..kb_index.records import KBInfo
    from ..kb_index.senses import Sense

_ENTITY_OPTIONS = ("title", "description", "page_views", "qid")
_SHOWN_DESCRIPTION = 60


def add(arguments: Namespace) -> None:
    import_arrow()
    from ..kb_index import edits

    fields = {name: getattr(arguments, name) for name in _ENTITY_OPTIONS}
    described = any(value is not None for value in fields.values())
    if described and (len(arguments.id) != 1 or not arguments.title):
        raise UserError("an entity needs one --id and a --title")
    if arguments.id and not described and not arguments.alias:
        raise UserError("--id needs a --title or an --alias")
    entities = [{"id": arguments.id[0], **fields}] if described else []
    _report(*edits.add(arguments.kb, *_tables(arguments, entities)))


def remove(arguments: Namespace) -> None:
    import_arrow()
    from ..kb_index import edits

    entities = [] if arguments.alias else [{"id": entity_id} for entity_id in arguments.id]
    _report(*edits.remove(arguments.kb, *_tables(arguments, entities)))


def lookup(arguments: Namespace) -> None:
    from ..kb_index.candidates import find_candidates
    from ..kb_index.dictionary import Dictionary
    from ..kb_index.records import Match
    from ..kb_index.senses import Hierarchy
    from ..kb_index.store import open_kb
    from .terminal import plain_table

    dictionary = Dictionary(open_kb(arguments.kb))
    hierarchy = Hierarchy(dictionary)
    postings = find_candidates(dictionary, [[arguments.surface]]).postings[: arguments.limit]
    numbers = postings["entity"].tolist()
    senses = hierarchy.senses(arguments.surface)
    references = {sense.entity.id: [each.id for each, _ in sense.references] for sense in senses}
    found = [
        entity._asdict()
        | {"match": [str(flag.name).lower() for flag in Match(int(posting["match"]))]}
        | {name: round(float(posting[name])) for name in ("links", "views")}
        | {"sense_id": reference and reference.sense.id}
        | {"references": references.get(entity.id, [])}
        for posting, entity, reference in zip(
            postings, dictionary.entities(numbers), hierarchy.references(numbers), strict=True
        )
    ]
    if arguments.json:
        print(*(json.dumps(each) + "\n" for each in found), sep="", end="")
        return
    headers = ["Entity", "Title", "Match", "Links", "Views", "Description"]
    print(plain_table(list(map(_cells, found)), headers) if found else "No candidates.")
    if senses and senses[0].references:
        rows = _hierarchy_rows(senses, arguments.limit)
        print("", plain_table(rows, ["Sense", "Specific reference", "Of"]), sep="\n")


def info(arguments: Namespace) -> None:
    from ..kb_index.records import FORMAT_VERSION
    from ..kb_index.store import open_store

    store = open_store(arguments.kb)
    current = store.current()
    facts = {
        "location": store.location,
        "format_version": FORMAT_VERSION,
        **{name: getattr(current, name) for name in ("revision", "entities", "aliases", "keys")},
        "language": current.language,
        "build": current.build,
        "edits_since_build": len(current.edits),
    }
    if arguments.json:
        print(json.dumps(facts, indent=2))
        return
    for name, value in facts.items():
        shown = f"{value:,}" if isinstance(value, int) else value
        print(f"{name.replace('_', ' ').capitalize():<19}{shown}")


def export(arguments: Namespace) -> None:
    import_arrow()
    from ..kb_index.export import export
    from ..kb_index.store import open_kb

    kb = open_kb(arguments.kb)
    export(kb, arguments.output, arguments.aliases_output, not arguments.quiet)
    more = f" and {kb.info.aliases:,} aliases to {arguments.aliases_output}"
    print(
        f"Wrote {kb.info.entities:,} entities to {arguments.output}"
        f"{more if arguments.aliases_output else ''}, from revision {kb.info.revision}"
    )


def _tables(arguments: Namespace, entities: list[dict[str, Any]]) -> tuple[Any, Any]:
    if bool(arguments.id) == bool(arguments.entities or arguments.aliases):
        raise UserError("give either --id, or --entities and --aliases files")
    if arguments.alias and len(arguments.id) != 1:
        raise UserError("--alias needs one --id")
    aliases = [{"alias": alias, "entity_id": arguments.id[0]} for alias in arguments.alias]
    return arguments.entities or entities, arguments.aliases or aliases


def _report(old: "KBInfo", new: "KBInfo") -> None:
    if new == old:
        print(f"Nothing changed: still revision {old.revision}")
        return
    print(
        f"Revision {new.revision}: {new.entities:,} entities ({new.entities - old.entities:+,}) "
        f"and {new.aliases:,} aliases ({new.aliases - old.aliases:+,})"
    )


def _cells(found: dict[str, Any]) -> list[str]:
    description = found["description"] or ""
    if len(description) > _SHOWN_DESCRIPTION:
        description = description[: _SHOWN_DESCRIPTION - 3] + "..."
    counts = f"{found['links']:,}", f"{found['views']:,}"
    return [found["id"], found["title"], ", ".join(found["match"]), *counts, description]


def _hierarchy_rows(senses: list["Sense"], limit: int) -> list[list[str]]:
    rows = []
    for entity, references in senses[:limit]:
        rows.append([entity.title, "", ""])
        rows += [["", reference.title, owner] for reference, owner in references[:limit]]
        if len(references) > limit:
            rows.append(["", "...", ""])
    return rows
