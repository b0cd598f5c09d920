"""The setup's steps, what their checks find, and the blanks of a provider's lines."""

from nhip.base.i18n import N_
from nhip.labels.label import Label

SETUP_STEP = {
    "look": Label(N_("Look and logo"), hint=N_("How your mail and your members' pages look.")),
    "senders": Label(N_("Senders"), hint=N_("The name that inboxes show, and where replies go.")),
    "languages": Label(N_("Languages"), hint=N_("Those in which you write to families.")),
    "staff": Label(N_("Staff and roles"), hint=N_("Who can open this console, and what they may do.")),
    "address": Label(N_("Web address"), hint=N_("Where the links in your mail lead.")),
    "relay": Label(N_("Mail relay"), hint=N_("The provider that delivers your mail.")),
    "dns": Label(N_("DNS records"), hint=N_("They prove to inboxes that the mail is really yours.")),
    "bounces": Label(N_("Bounces"), hint=N_("How Nhịp learns of dead addresses and spam reports.")),
    "people": Label(N_("Your people"), hint=N_("Families, teachers, and those who want no mail.")),
    "volume": Label(
        N_("Daily volume"), hint=N_("A domain that suddenly sends a lot is taken for a spammer.")
    ),
    "texts": Label(N_("Text messages"), hint=N_("So that a closure reaches those who read no mail in time.")),
    "alarms": Label(N_("Alarms"), hint=N_("Who is told when something needs a hand.")),
    "backups": Label(N_("Backups"), hint=N_("So that the school's records outlive this server.")),
    "live": Label(N_("Going live"), hint=N_("From then on, members get the mail that has been reviewed.")),
}

CHECK = {
    "ok": Label(N_("Done"), "good"),
    "warning": Label(N_("To do"), "warn"),
    "failed": Label(N_("Not working"), "bad"),
    "skipped": Label(N_("Not checked")),
}

STAFF_ROLE = {
    "admin": Label(N_("Admin"), hint=N_("Can do everything, this setup included.")),
    "editor": Label(N_("Editor"), hint=N_("Keeps people and the calendar, and writes mail.")),
    "viewer": Label(N_("Viewer"), hint=N_("Reads everything, and changes nothing.")),
}

SENDER_KEY = {
    "hello": Label(N_("The school"), hint=N_("All mail that has no other sender.")),
    "learning": Label(N_("Classes and learning")),
    "events": Label(N_("Events")),
    "founder": Label(N_("Personal letters")),
    "library": Label(N_("Reading")),
    "pro": Label(N_("Offers and orders")),
}

BLANK = {
    "host": Label(N_("The relay's host name")),
    "port": Label(N_("Its port for STARTTLS, usually 587")),
    "region": Label(N_("The AWS region, such as us-east-1")),
    "user": Label(N_("The SMTP user name")),
    "password": Label(N_("The SMTP password")),
    "mailbox": Label(N_("The mailbox's address")),
    "own_mailbox": Label(N_("A new mailbox for Nhịp alone, since it keeps every sign-in code that is sent")),
    "office_address": Label(N_("Another address, which the office reads, for replies")),
    "app_password": Label(N_("An app password of that mailbox")),
    "token": Label(N_("The API token or key")),
    "account_id": Label(N_("The account's id")),
    "tenant_id": Label(N_("The tenant's id")),
    "client_id": Label(N_("The application's id")),
    "client_secret": Label(N_("The application's secret")),
    "imap_host": Label(N_("The host name of its IMAP server")),
    "imap_password": Label(N_("The mailbox's password")),
    "webhook_key": Label(N_("The key that the provider signs its webhook with")),
}
