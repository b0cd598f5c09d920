"""Composes a letter into the message that the relay is given."""

from datetime import datetime
from email.utils import format_datetime
from uuid import UUID

from nhip.base.i18n import N_, Text
from nhip.config import Config
from nhip.mail import mime
from nhip.mail.errors import RenderError
from nhip.mail.letter import Letter, Message, Purpose, Sender
from nhip.mail.links import Links
from nhip.mail.names import is_name
from nhip.mail.plain import one_line, shorten
from nhip.mail.render import Renderer, explain
from nhip.mail.senders import Senders
from nhip.mail.writing import NOTICE, Author


class Composer:
    def __init__(self, config: Config, renderer: Renderer, senders: Senders) -> None:
        self._school = config.school
        self._renderer = renderer
        self._senders = senders

    def compose(self, letter: Letter, links: Links, delivery_id: UUID, now: datetime) -> Message:
        """Raises only RenderError, so that a letter that cannot be made stops no other."""
        try:
            return self._compose(letter, links, delivery_id, now)
        except RenderError:
            raise
        except Exception as error:
            raise explain(letter.template, error) from None

    def _compose(self, letter: Letter, links: Links, delivery_id: UUID, now: datetime) -> Message:
        rendered = self._renderer.render(letter, links, delivery_id)
        sender = self._senders.resolve(letter.sender, letter.community, letter.sender_domain)
        domain = sender.email.partition("@")[2]
        recipient = letter.recipient
        name = recipient.name if recipient.name and letter.purpose != Purpose.SAMPLE else ""
        from_name, reply_to = self._signature(letter, sender)
        headers = {
            "From": mime.mailbox(from_name, sender.email),
            "To": mime.mailbox(shorten(name, 80) if is_name(name) else "", recipient.email),
            "Subject": mime.unstructured(rendered.subject),
            "Date": format_datetime(now.astimezone(self._school.zone)),
            "Message-ID": mime.message_id(delivery_id, domain),
        }
        if sender.email != reply_to:
            headers["Reply-To"] = reply_to
        if letter.purpose in (Purpose.ENGAGEMENT, Purpose.SAMPLE):
            headers["X-Nhip-Kind"] = mime.unstructured(letter.template)
        if letter.purpose == Purpose.ENGAGEMENT:
            # One list for all kinds, because one unsubscribe ends them all.
            headers["List-Id"] = mime.named(self._school.name, f"members.{domain}")
            headers["List-Unsubscribe"] = f"<{links.unsubscribe(recipient.public_id)}>"
            headers["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
        raw = mime.build(headers, rendered, letter.attachments)
        return Message(delivery_id, sender.email, recipient.email, rendered.subject, raw)

    def _signature(self, letter: Letter, sender: Sender) -> tuple[str, str]:
        """The name in From, and where replies go. Only the school's own address would pass DMARC."""
        given = letter.data.get("author") if letter.template == NOTICE else None
        author = Author.model_validate(given) if given else None
        if not (author and author.reply_to):
            return sender.name, self._senders.reply_to
        name = shorten(one_line(author.name or ""), 80)
        via = Text(N_("%(name)s via %(school)s"), name=name, school=self._school.name)
        locale = self._school.locale_for(letter.recipient.locale)
        return via.worded(locale) if is_name(name) else sender.name, author.reply_to
