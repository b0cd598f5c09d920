"""An SMTP server that misbehaves on request, and writes down each mail that it keeps."""

import asyncio
import re
import time
import zlib
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from email import message_from_bytes, policy
from enum import StrEnum

from benchmarks.faults.record import PARENT, Mail, Record, next_moment, post_marks
from nhip.mail.mime import delivery_of

_HEADER = re.compile(rb"^(Message-ID|Subject|X-Nhip-Kind):\s+(.*)\r", re.M)
MAILS_A_CONNECTION = 5
GREYLISTED_PCT = 10


class Phase(StrEnum):
    GREETING = "the greeting"
    EHLO = "EHLO"
    MAIL = "MAIL"
    RCPT = "RCPT"
    DATA = "DATA"
    BODY = "the body, which it throws away"
    STORED = "the body, which it keeps"


class Misdeed(StrEnum):
    THROTTLE = "throttles"
    HANG = "hangs"
    DROP = "drops"


class Limit(StrEnum):
    """What real relays do as a matter of course. Each lasts for a number of mails."""

    CONNECTIONS = "limits connections"
    MAILS_421 = "limits mails a connection, with 421"
    MAILS_452 = "limits mails a connection, with 452"
    GREYLIST = "greylists"


# A server that keeps a mail and then refuses it would be lying, which no sender can survive.
MISBEHAVIOURS = [(m, p) for m in Misdeed for p in Phase if (m, p) != (Misdeed.THROTTLE, Phase.STORED)]


def _with_posts(mail: Mail, body: bytes) -> Mail:
    part = message_from_bytes(body, policy=policy.default).get_body(("plain",))
    text = part.get_content() if part else ""
    # Only a roundup gives each post a link for replies.
    return replace(mail, posts=post_marks(text), is_roundup="?subject=Re" in text)


class Relay:
    def __init__(self, record: Record, now: Callable[[], datetime], connections_when_limited: int) -> None:
        self.seconds_a_mail = 0.0
        self.most_at_once = 0
        self._record = record
        self._now = now
        self._connections_when_limited = connections_when_limited
        self._armed: dict[Phase, deque[Misdeed]] = {phase: deque() for phase in Phase}
        self._limited_until = dict.fromkeys(Limit, 0)
        self._unmet: set[Limit] = set()
        self._hanging: set[asyncio.Task[bytes]] = set()
        self._in_flight = self._open = self._opened = 0
        self._arrival = asyncio.Event()
        self._to_hold: tuple[str, float, asyncio.Event] | None = None

    def arm(self, misdeed: Misdeed, phase: Phase) -> None:
        """The next conversation to reach the phase suffers the misdeed."""
        self._armed[phase].append(misdeed)

    def limit(self, limit: Limit, mails: int) -> None:
        """It counts as a fault once it has refused something."""
        self._limited_until[limit] = len(self._record.mails) + mails
        self._unmet.add(limit)

    def hold_at_rcpt(self, prefix: str, seconds: float) -> asyncio.Event:
        """Keeps the next mail to such an address waiting, and then takes it. The event marks the start."""
        self._to_hold = prefix, seconds, asyncio.Event()
        return self._to_hold[2]

    def behave(self) -> None:
        """Forgets the faults that nobody has met yet."""
        self._limited_until = dict.fromkeys(Limit, 0)
        for misdeeds in self._armed.values():
            misdeeds.clear()

    async def next_mail(self) -> None:
        """Returns while that mail's sender is still waiting for the reply."""
        self._arrival.clear()
        await self._arrival.wait()

    async def present_hangs_over(self) -> None:
        await asyncio.gather(*self._hanging, return_exceptions=True)

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if self._open >= self._connections_when_limited and self._refuses(Limit.CONNECTIONS):
            writer.write(b"421 4.7.0 relay.example Error: too many connections from 127.0.0.1\r\n")
        else:
            self._open += 1
            with suppress(ConnectionError, asyncio.IncompleteReadError):
                await self._converse(reader, writer)
            self._open -= 1
        writer.close()

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def answer(phase: Phase, reply: bytes) -> bool:
            if misdeed := self._take(phase):
                await self._commit(misdeed, phase, reader, writer)
            else:
                writer.write(reply + b"\r\n")
            return not misdeed

        self._opened += 1
        features = b"250-relay.example\r\n250 PIPELINING" if self._opened % 2 else b"250 relay.example"
        await answer(Phase.GREETING, b"220 relay.example ESMTP")
        has_sender, to, mails = False, None, 0
        while line := await reader.readline():
            match line[:4].upper():
                case b"EHLO":
                    await answer(Phase.EHLO, features)
                case b"MAIL" if mails >= MAILS_A_CONNECTION and self._refuses(Limit.MAILS_421):
                    writer.write(b"421 4.7.0 Too many messages in this connection\r\n")
                    return
                case b"MAIL" if mails >= MAILS_A_CONNECTION and self._refuses(Limit.MAILS_452):
                    writer.write(b"452 4.3.2 Too many messages for this session\r\n")
                case b"MAIL":
                    has_sender = await answer(Phase.MAIL, b"250 2.1.0 Ok")
                case b"RCPT" if has_sender:
                    address = line.partition(b"<")[2].partition(b">")[0].decode()
                    await self._hold(address)
                    if self._greylists(address):
                        writer.write(b"450 4.2.0 Recipient address rejected: Greylisted\r\n")
                    elif await answer(Phase.RCPT, b"250 2.1.5 Ok"):
                        to = address
                case b"DATA" if to:
                    if await answer(Phase.DATA, b"354 Go on"):
                        await self._receive(to, reader, writer)
                        has_sender, to, mails = False, None, mails + 1
                case b"RCPT" | b"DATA":
                    writer.write(b"503 5.5.1 Bad sequence of commands\r\n")
                case b"QUIT":
                    writer.write(b"221 2.0.0 Bye\r\n")
                    return
                case _:
                    has_sender, to = False, None
                    writer.write(b"250 2.0.0 Ok\r\n")

    async def _hold(self, address: str) -> None:
        if self._to_hold and address.startswith(self._to_hold[0]):
            (_, seconds, has_begun), self._to_hold = self._to_hold, None
            has_begun.set()
            await asyncio.sleep(seconds)

    def _refuses(self, limit: Limit) -> bool:
        if (in_force := len(self._record.mails) < self._limited_until[limit]) and limit in self._unmet:
            self._unmet.remove(limit)
            self._record.faults[f"the relay {limit}"] += 1
        return in_force

    def _greylists(self, address: str) -> bool:
        """Refuses some members once a day. Reviewers are spared, since a late review rightly delays mail."""
        key = (self._now().date(), address)
        if key in self._record.greylisted or address in self._record.reviewers:
            return False
        if zlib.crc32(address.encode()) % 100 >= GREYLISTED_PCT or not self._refuses(Limit.GREYLIST):
            return False
        self._record.greylisted.add(key)
        return True

    async def _receive(self, to: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        body = await reader.readuntil(b"\r\n.\r\n")
        found = _HEADER.findall(body, 0, body.index(b"\r\n\r\n") + 2)
        headers = {name.decode(): value.decode() for name, value in found}
        delivery = delivery_of(headers["Message-ID"])
        phase = Phase.BODY if self._armed[Phase.BODY] else Phase.STORED
        if phase is Phase.STORED:
            kind, subject = headers.get("X-Nhip-Kind"), headers["Subject"]
            mail = Mail(next_moment(), self._now(), to, kind, delivery, subject, time.monotonic())
            self._record.mails.append(_with_posts(mail, body) if to.startswith(PARENT) else mail)
            self._arrival.set()
        if misdeed := self._take(phase):
            if misdeed is not Misdeed.THROTTLE:
                self._record.unanswered.add(delivery)
            await self._commit(misdeed, phase, reader, writer)
            return
        self._in_flight += 1
        self.most_at_once = max(self.most_at_once, self._in_flight)
        await asyncio.sleep(self.seconds_a_mail)
        self._in_flight -= 1
        if not writer.is_closing():
            writer.write(b"250 2.0.0 Ok\r\n")

    def _take(self, phase: Phase) -> Misdeed | None:
        return self._armed[phase].popleft() if self._armed[phase] else None

    async def _commit(
        self, misdeed: Misdeed, phase: Phase, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._record.faults[f"the relay {misdeed} at {phase}"] += 1
        if misdeed is Misdeed.THROTTLE and phase not in (Phase.GREETING, Phase.EHLO):
            writer.write(b"450 4.7.1 Too many messages, slow down\r\n")
            return
        if misdeed is Misdeed.THROTTLE:
            writer.write(b"421 4.7.0 Try again later, closing connection\r\n")
        if misdeed is Misdeed.HANG:
            until_the_sender_leaves = asyncio.create_task(reader.read())
            self._hanging.add(until_the_sender_leaves)
            until_the_sender_leaves.add_done_callback(self._hanging.discard)
            await until_the_sender_leaves
        raise ConnectionAbortedError
