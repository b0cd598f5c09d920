"""Reads the teachers' posts in posts.toml."""

import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field


class Post(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    day: int
    teacher: str
    course: str | None = Field(None, alias="class")
    student: str | None = None
    subject: str
    body: str
    question: str | None = None
    choices: tuple[str, ...] = ()
    by: int = 0
    answer: str | None = None
    offers_slots: bool = False


def read() -> list[Post]:
    text = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    return [Post.model_validate(each) for each in tomllib.loads(text)["posts"]]
