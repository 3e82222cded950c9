"""The environment, read once."""

from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="QSS_", env_ignore_empty=True)

    database_url: str = "sqlite:///qss.db"
    url: str | None = None
    """A server for the command line to talk to, instead of the local store."""
