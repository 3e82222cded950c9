"""Write the outbox's messages to Atlas: scores, results, and links from suites to datasets."""

import csv
import io
from collections import defaultdict
from collections.abc import Callable, Sequence

from ge_actions.atlas import Absent, Invalid, NotAllowed, ServerFault
from ge_actions.atlas_results import post_result, post_results
from ge_actions.identity import SUITE_TYPE
from qss.atlas.server import Atlas, as_unavailable
from qss.model.outbox import Failure, Message
from qss.store.bulk import chunks

Failures = dict[int, Failure]

_WORTH_A_FILE = 3
_RESULTS_PER_POST = 50
_ALREADY_THERE = 409


class AtlasChannel:
    batch_size = 500

    def __init__(self, atlas: Atlas) -> None:
        self._atlas = atlas
        self._client = atlas.client

    def send(self, messages: Sequence[Message]) -> Failures:
        by_kind = defaultdict(list)
        for message in messages:
            by_kind[message.kind].append(message)
        with as_unavailable():
            return (
                self._send_scores(by_kind["scores"])
                | self._send_results(by_kind["result"])
                | self._each(self._link, by_kind["link"])
            )

    def _each(self, send: Callable[[Message], None], messages: Sequence[Message]) -> Failures:
        def attempt(message: Message) -> Failure | None:
            try:
                send(message)
            except Absent:
                pass  # purged since: there is nothing left to write to
            except (NotAllowed, Invalid, ServerFault) as error:
                return Failure(str(error), permanent=not isinstance(error, ServerFault))
            return None

        outcomes = zip(messages, self._atlas.in_parallel(attempt, messages), strict=True)
        return {message.id: failure for message, failure in outcomes if failure}

    def _send_scores(self, messages: list[Message]) -> Failures:
        # Atlas would store a null as 0, and the import cannot remove.
        failures = self._each(self._remove_scores, [message for message in messages if message.payload["remove"]])
        writes = [message for message in messages if message.payload["values"] and message.id not in failures]
        by_type = defaultdict(list)  # in one file, two types that share a name would land on one entity
        for message in filter(_fits_a_file, writes):
            by_type[message.payload["type"]].append(message)
        settled: set[int] = set()
        for group in by_type.values():
            if len(group) >= _WORTH_A_FILE:
                written, refused = self._import(group)
                failures |= refused
                settled |= written | refused.keys()
        return failures | self._each(self._write_scores, [message for message in writes if message.id not in settled])

    def _import(self, messages: list[Message]) -> tuple[set[int], Failures]:
        """Write scores by bulk import. Atlas answers 200 regardless, so only the guids that it confirms are done."""
        try:
            reply = self._client.import_business_metadata(_as_csv(messages))
        except (Absent, NotAllowed, Invalid, ServerFault):
            return set(), {}
        ids = {message.payload["guid"]: message.id for message in messages}
        refused = {}
        for failure in reply.get("failedImportInfoList") or ():
            guid, remarks = failure.get("parentObjectName"), str(failure.get("remarks"))
            if guid in ids and "not authorized" in remarks:
                refused[ids[guid]] = Failure(f"Atlas: {remarks}", permanent=True)
            elif guid not in ids and "entity found" not in remarks:
                return set(), {}  # a value of some entity was left out, and releases number the lines differently
        confirmed = {success.get("parentObjectName") for success in reply.get("successImportInfoList") or ()}
        return {ids[guid] for guid in confirmed & ids.keys()}, refused

    def _write_scores(self, message: Message) -> None:
        # Not overwriting: that would erase other teams' metadata.
        self._client.entity.add_or_update_business_attributes(
            message.payload["guid"], False, {"qss": message.payload["values"]}
        )

    def _remove_scores(self, message: Message) -> None:
        names = dict.fromkeys(message.payload["remove"])
        self._client.entity.remove_business_attributes(message.payload["guid"], {"qss": names})

    def _send_results(self, messages: list[Message]) -> Failures:
        failures: Failures = {}
        for some in chunks(messages, _RESULTS_PER_POST):
            try:
                post_results(
                    self._client, [(message.payload["result"], message.payload["dataset"]) for message in some]
                )
            except (Absent, NotAllowed, Invalid, ServerFault):  # all or nothing, so find the one at fault
                for message in some:  # in turn: two at once could each create their suite
                    failures |= self._each(lambda one: post_result(self._client, one.payload["result"]), [message])
        return failures

    def _link(self, message: Message) -> None:
        suite = {"guid": message.payload["suite"], "typeName": SUITE_TYPE}
        try:
            self._client.relationship.create_relationship(
                {"typeName": "ge_dataset_suites", "end1": message.payload["dataset"], "end2": suite}
            )
        except Invalid as error:
            if error.status != _ALREADY_THERE:
                raise


def _fits_a_file(message: Message) -> bool:
    """Whether a message can go by bulk import, which finds an entity by its name and trims its cells."""
    texts = [message.payload["name"], str(message.payload["values"].get("top_risk", ""))]
    return not message.payload["has_namesake"] and all(text.isprintable() for text in texts)


def _as_csv(messages: list[Message]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow(["TypeName", "UniqueAttributeValue", "BusinessAttributeName", "BusinessAttributeValue"])
    for message in messages:
        for key, value in message.payload["values"].items():
            cells = (message.payload["type"], message.payload["name"], f"qss.{key}", str(value))
            writer.writerow(cell.replace("\\", "\\\\") for cell in cells)
    return text.getvalue()
