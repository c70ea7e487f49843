"""JSON and JSON Lines. Nested keys become headers such as `data.text`."""

import json
import re
from functools import partial
from io import StringIO
from pathlib import Path
from shlex import quote
from typing import Any

import numpy as np
import pandas as pd

from abm.config.errors import InputError, some
from abm.io.tables.cells import as_word
from abm.io.tables.grid import check_size

MOST_NESTED = 20
Record = dict[str, Any]
# Numbers stay as they were written, so that a long id keeps its digits.
_parse = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode
_CURE = 'give a list of records such as {"case": 1, "member": "Ann", "vote": "yes"}'


def is_json(path: Path, text: str) -> bool:
    """By its name, or by how it begins."""
    named = path.suffix.lower() in (".json", ".jsonl", ".ndjson")
    return named or bool(re.match(r'\s*(\[\s*)?\{\s*"', text))


def read_records(path: Path, text: str, words: set[str]) -> pd.DataFrame:
    """A row for each record, whose index is its line, or its place in the list."""
    rows: list[Record] = []
    numbers: list[int] = []
    keys: set[str] = set()
    for number, record in _records(path, text, words):
        if not isinstance(record, dict):
            raise InputError(f"{path}: row {number}: is not a record; {_CURE}")
        for row in _flat(path, _from_label_studio(record)):
            rows.append(row)
            numbers.append(number)
            keys.update(row)
        check_size(path, len(rows), len(keys))
    if not keys:
        raise InputError(f"{path}: has no records; {_CURE}")
    return pd.DataFrame(rows, np.array(numbers), dtype=object)


def _records(path: Path, text: str, words: set[str]) -> list[tuple[int, Any]]:
    try:
        return list(enumerate(_listed(path, _parse(text), words), 1))
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise _not_json(path, error.lineno, error.msg) from None
    except RecursionError:
        raise _too_deep(path) from None
    found = []
    for number, line in enumerate(StringIO(text, None), 1):
        try:
            if line.strip():
                found.append((number, _parse(line)))
        except json.JSONDecodeError as error:
            raise _not_json(path, number, error.msg) from None
        except RecursionError:
            raise _too_deep(path) from None
    return found


def _listed(path: Path, whole: Any, words: set[str]) -> list[Any]:
    """The records of one JSON value, in any of the shapes that pandas writes."""
    if not isinstance(whole, dict):
        return whole if isinstance(whole, list) else [whole]
    values, known = list(whole.values()), partial(_has_known, words)
    try:
        if isinstance(whole.get("columns"), list) and isinstance(whole.get("data"), list):
            frame = pd.DataFrame(whole["data"], whole.get("index"), whole["columns"], object)
            return _with_index(frame)
        if known(whole) and all(isinstance(x, dict | list) and not _is_table(x) for x in values):
            return _with_index(pd.DataFrame(whole, dtype=object))
    except (TypeError, ValueError):
        raise InputError(f"{path}: has lists of unequal length; {_CURE}") from None
    if values and all(isinstance(x, dict) for x in values):
        if not any(map(known, values)):
            cure = f"give --as-member {quote(next(iter(whole)))} if that is a member, or {_CURE}"
            raise InputError(f"{path}: does not say which keys are cases; {cure}")
        return [{"id": key} | each for key, each in whole.items()]
    tables = [each for each in values if _is_table(each)]
    return tables[0] if len(tables) == 1 and not known(whole.keys() - {"votes"}) else [whole]


def _with_index(frame: pd.DataFrame) -> list[Record]:
    """An index that only counts the rows comes last, so that any other ids are met first."""
    counts = list(map(str, frame.index)) == list(map(str, range(len(frame))))
    if "index" not in frame and not isinstance(frame.index, pd.RangeIndex):
        frame.insert(frame.shape[1] if counts else 0, "index", frame.index)
    return [dict(zip(map(str, frame.columns), row, strict=True)) for row in frame.to_numpy()]


def _has_known(words: set[str], keys: Any) -> bool:
    return not words.isdisjoint(map(as_word, keys))


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(x, dict) for x in value)


def _from_label_studio(task: Record) -> Record:
    """Its full export, with the columns of its CSV export. Any other record is left as it is."""
    given = task.get("annotations")
    if not (_is_table(given) and all("completed_by" in x and "result" in x for x in given or ())):
        return {"id": task.get("id")} if given == [] and "data" in task else task
    answers = []
    for each in given or ():
        who, results = each["completed_by"], each["result"]
        answer = {"annotator": who.get("email", who.get("id")) if isinstance(who, dict) else who}
        if each.get("was_cancelled") or not _is_table(results):
            results = []
        for result in results:
            if isinstance(value := result.get("value"), dict):
                answer[str(result.get("from_name"))] = value.get("choices", value.get("rating"))
        answers.append(answer)
    data = task["data"] if isinstance(task.get("data"), dict) else {}
    return data | {"id": task.get("id"), "annotations": answers}


def _flat(path: Path, record: Record, prefix: str = "", depth: int = 0) -> list[Record]:
    """One row, or one for each record of a list within it, such as a case's votes."""
    if depth > MOST_NESTED:
        raise _too_deep(path)
    if not prefix and not {dict, list} & set(map(type, record.values())):
        return [record]
    shared: Record = {}
    lists: dict[str, list[Record]] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            rows = _flat(path, value, f"{prefix}{key}.", depth + 1)
            if len(rows) == 1:
                shared |= rows[0]
            elif rows:
                lists[key] = rows
        elif _is_table(value) and not any(each.keys() >= {"role", "content"} for each in value):
            lists[key] = [row for each in value for row in _flat(path, each, "", depth + 1)]
        elif isinstance(value, list):
            lone = len(value) == 1 and not isinstance(value[0], dict | list)
            shared[prefix + key] = value[0] if lone else json.dumps(value) if value else None
        else:
            shared[prefix + key] = value
    if len(lists) > 1:
        raise InputError(f"{path}: a record has several lists, {some(list(lists))}; keep one")
    if not lists:
        return [shared]
    name, rows = lists.popitem()
    return [
        shared | {f"{name}.{x}" if x in shared else x: y for x, y in row.items()} for row in rows
    ]


def _not_json(path: Path, line: int, cause: str) -> InputError:
    return InputError(f"{path}: line {line}: is not JSON ({cause.lower()}); correct it")


def _too_deep(path: Path) -> InputError:
    return InputError(f"{path}: is nested more than {MOST_NESTED} deep; {_CURE}")
