"""Why an import asks who someone is."""

from nhip.base.i18n import N_
from nhip.labels.label import Label

LIKENESS = {
    "erased": Label(N_("Like someone who was erased")),
    "id": Label(N_("A new id for someone who seems to be here")),
    "birth_date": Label(N_("The same name, with another date of birth")),
    "spelling": Label(N_("A similar name, with the same address, family or date of birth")),
    "other_name": Label(N_("Another name, with the same family and date of birth or phone")),
    "other_address": Label(N_("The same name, at two addresses")),
    "former_address": Label(N_("At an address that someone used to have")),
    "name": Label(N_("The same name, and too little else to be sure")),
    "address": Label(N_("At someone else's address")),
    "title": Label(N_("A course with a similar title")),
    "teacher": Label(N_("A teacher with a similar name")),
    "learner": Label(N_("A learner with a similar name, or with one that several have")),
}
