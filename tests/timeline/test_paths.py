from importlib.resources import files

from nhip.timeline.rows import Path, path_of

FOR_STAFF = {
    *("alarm", "brake", "campaign_stopped", "digest", "staff_invitation", "test_mail", "weekly_summary"),
}


def test_no_mail_to_members_is_filed_as_staff_mail():
    """That is the path of any template that is not listed, and staff mail is in no day's count."""
    templates = {folder.name for folder in (files("nhip.mail") / "templates").iterdir()} - {"layout"}
    assert {name for name in templates if path_of(name, "switched") is Path.STAFF} == FOR_STAFF
