"""The secret that guards a server which other computers can reach."""

import ipaddress
import os
import re
from pathlib import Path

from ssp_localization.core.errors import SspError

TOKEN_VARIABLE = "SSP_TOKEN"


def is_exposed(address: str) -> bool:
    """Whether other computers can reach a server that listens on the address."""
    try:
        return address != "localhost" and not ipaddress.ip_address(address).is_loopback
    except ValueError as error:
        raise SspError(f"address: {error}; write one such as 127.0.0.1") from error


def read_token(address: str, token_file: str, risk: str) -> str:
    """The token from the file or the environment. It may be empty only on loopback.

    It is never a setting itself, since every node can read a ROS parameter. `risk` says what
    strangers could do without one, such as "send scans".
    """
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if token_file:
        try:
            token = Path(token_file).expanduser().read_text("utf-8-sig", "replace").strip()
        except OSError as error:
            raise SspError(f"cannot read token_file: {error.strerror}") from error
    if is_exposed(address) and not token:
        raise SspError(
            f"anyone who reaches {address} could {risk}; make a token with "
            f"`openssl rand -hex 8`, and put it in token_file or in ${TOKEN_VARIABLE}"
        )
    # The FIND3 app turns every "http" of its server address into "ws".
    sound = re.fullmatch(r"[\w-]{8,}", token, re.ASCII) and "http" not in token.lower()
    if (token or token_file) and not sound:
        raise SspError("the token must be 8 or more letters, digits or dashes, without 'http'")
    return token
