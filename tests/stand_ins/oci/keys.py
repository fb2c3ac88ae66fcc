"""A throwaway key, session tokens, and the check of a request's signature."""

import base64
import hashlib
import json
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from tests.stand_ins.oci.tenancy import TENANCY, ocid

USER = ocid("user", "")
FINGERPRINT = ":".join(["ab"] * 16)
KEY = rsa.generate_private_key(65537, 1024)  # Short, because every test loads it.


def pem(passphrase=None):
    lock = serialization.BestAvailableEncryption(passphrase) if passphrase else serialization.NoEncryption()
    return KEY.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock).decode()


def token(lasts=3600, subject=USER):
    claims = {"sub": subject, "tenant": TENANCY, "res_tenant": TENANCY, "exp": int(time.time()) + lasts}
    parts = (json.dumps(part).encode() for part in ({"alg": "RS256"}, claims, "unsigned"))
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


def is_signed(method, target, headers, body, now):
    fields = dict(re.findall(r'(\w+)="([^"]*)"', headers.get("authorization", "")))
    names, key_id = fields.get("headers", "").split(), fields.get("keyId", "")
    if not {"date", "host", "(request-target)"} <= set(names):
        return False
    if key_id.startswith("ST$"):
        known = json.loads(base64.urlsafe_b64decode(key_id.split(".")[1] + "=="))["exp"] > now
    else:
        known = key_id == f"{TENANCY}/{USER}/{FINGERPRINT}"
    timely = abs(parsedate_to_datetime(headers["date"]).timestamp() - now) <= 300
    whole = (
        not body or headers["x-content-sha256"] == base64.b64encode(hashlib.sha256(body).digest()).decode()
    )
    signed = "\n".join(f"{name}: {headers.get(name, f'{method.lower()} {target}')}" for name in names)
    with suppress(InvalidSignature):
        signature = base64.b64decode(fields["signature"])
        KEY.public_key().verify(signature, signed.encode(), padding.PKCS1v15(), hashes.SHA256())
        return known and timely and whole
    return False
