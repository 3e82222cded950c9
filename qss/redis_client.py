"""The connection to Redis, for the queue and for `qss doctor`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import SecretStr

from qss.model.errors import InvalidInput

if TYPE_CHECKING:
    from redis import Redis


def build_redis(address: SecretStr | None) -> "Redis":
    """A client that has not connected yet. What is wrong with its URL is an error now, and not in a thread later."""
    if address is None:
        raise InvalidInput("no Redis is set; set QSS_REDIS_URL")
    try:
        from redis import Redis, RedisError
        from redis.backoff import NoBackoff
        from redis.retry import Retry
    except ImportError:
        raise InvalidInput("QSS_REDIS_URL needs redis and celery; install the extra `scale`") from None

    # Celery's manual writes `CERT_REQUIRED`, which redis-py knows only as `required`.
    url = re.sub(r"(?<=ssl_cert_reqs=)CERT_(\w+)", lambda flag: flag[1].lower(), address.get_secret_value())
    try:
        # Everything works without Redis, so nothing waits long for it.
        client = Redis.from_url(url, socket_connect_timeout=1, socket_timeout=1, retry=Retry(NoBackoff(), 1))
        parameters = client.get_connection_kwargs()
        client.connection_pool.connection_class(**parameters)
    except ValueError:
        raise InvalidInput("QSS_REDIS_URL is not a URL such as redis://HOST:6379/0") from None
    except (TypeError, RedisError) as error:
        raise InvalidInput(f"QSS_REDIS_URL has a wrong parameter; those of TLS need rediss://: {error}") from None
    for name in ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile"):
        if name in parameters and not Path(parameters[name]).is_file():
            raise InvalidInput(f"QSS_REDIS_URL: its {name}, {parameters[name]}, is not a file")
    return client


def try_redis(address: SecretStr) -> str | None:
    """Why Redis cannot be used, or None if it answers."""
    try:
        client = build_redis(address)
    except InvalidInput as error:
        return str(error)
    from redis import RedisError

    try:
        with client:
            client.ping()
    except (RedisError, UnicodeError) as error:  # the second for a host such as `a..b`
        return redis_problem(error)
    return None


def redis_problem(error: Exception) -> str:
    """An error's text, with the remedy if it is about the certificate."""
    remedy = " Name its CA in QSS_REDIS_URL, with ?ssl_ca_certs=FILE" if "issuer certificate" in str(error) else ""
    return f"{error}{remedy}"
