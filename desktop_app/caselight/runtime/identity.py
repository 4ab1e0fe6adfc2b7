"""Identifiers for things that keep their identity through edits."""

import uuid


def new_id() -> str:
    return uuid.uuid4().hex[:16]
