"""The options of the commands that build cases from files."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from caselight.review.building import Recipe

ClinicalValues = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="A clinical value.")
]
TimePointNames = Annotated[
    str, Option(metavar="Pre,Mid,Post", help="The time points' names, in date order.")
]
FileUnits = Annotated[
    list[str] | None,
    Option(metavar="[FILE=]HU|SUVbw|Bq/ml", help="For files that state none. * is any text."),
]
PrimaryNames = Annotated[
    str, Option(metavar="NAME,NAME", help="The primary tumour's contour. * stands for any text.")
]
SlideScale = Annotated[float | None, Option(help="The scale of slides that state none.")]
Specimen = Annotated[str, Option(help="The specimen of the slides, taken as H&E.")]
Register = Annotated[bool, Option(help="Register later time points to the first.")]


def recipe_of(
    settings: list[str] | None,
    names: str,
    units: list[str] | None,
    mpp: float | None,
    specimen: str,
    register: bool,
    primary: str,
) -> "Recipe":
    from caselight.models.fields import listed, split_setting
    from caselight.review.building import Recipe

    return Recipe(
        dict(map(split_setting, settings or ())),
        listed(names),
        {name: stated for name, _, stated in (text.rpartition("=") for text in units or ())},
        mpp,
        specimen,
        register,
        listed(primary),
    )
