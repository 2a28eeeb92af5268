"""The one hash by which signatures, resumed runs and caches tell what made a result."""

import hashlib
import json


def fingerprint(*parts: object) -> str:
    """Hash JSON values, for signatures and caches. The order of a mapping's keys does not count."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]
