"""The story that opens a unit, up to its question. The answer is paid for, and is never read."""

from nhip.base.i18n import N_, translations
from nhip.config import Config
from nhip.kinds.base import Data
from nhip.kinds.content import sample_data
from nhip.kinds.content.evergreen import Evergreen
from nhip.policy.model import Category, KindClass, Rule


class UnitStory(Evergreen):
    label = N_("Story from a unit")
    rule = Rule("unit_story", KindClass.NEWSLETTER, 0.6, 3, Category.READING)
    # A unit with no story still takes up a position.
    shelf = """
        SELECT 'unit:' || u.id AS ref, k.community, k.slug, c.name AS community_name, k.title AS course_title,
               u.title, u.situation, u.complication, u.question,
               (SELECT count(*) FROM units up_to
                WHERE up_to.course_id = u.course_id AND up_to.status = 'active'
                  AND (up_to.sort_order, up_to.id) <= (u.sort_order, u.id)) AS position
        FROM units u
        JOIN courses k ON k.id = u.course_id AND k.status = 'active' AND k.private_learner_id IS NULL
        JOIN communities c ON c.slug = k.community AND c.status = 'active'
        WHERE u.status = 'active' AND u.situation <> '' AND u.complication <> '' AND u.question <> ''
    """
    shown = ("title", "course_title", "community_name", "situation", "complication", "question")
    page = "unit"
    places = ("slug", "position")

    def sample(self, config: Config, locale: str) -> Data:
        _ = translations(locale).gettext
        return {
            "title": _("The best seller"),
            "course_title": sample_data.course(config, locale)["title"],
            "community_name": sample_data.community_name(locale),
            "situation": _(
                "Hannah's noodle shop is full every lunchtime. Seven guests in ten order the house "
                "special, the dish she is proudest of, at a price that has not moved in three years."
            ),
            "complication": _(
                "Last month was her busiest ever, and her least profitable of the year. Going through the"
                " invoices, she sees that the more specials she sells, the less she keeps."
            ),
            "question": _("Should she raise the price, trim the portion, or leave the favourite alone?"),
            "url": config.links.url("unit", slug="menu-pricing", position=2),
        }


KIND = UnitStory()
