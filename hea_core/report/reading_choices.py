"""The reading choices of a study, as sentences for the report."""

from hea_core.datasets.choices import ReadingChoices


def list_reading_choices(choices: ReadingChoices) -> list[str]:
    """List each choice that changes the values read from the file."""
    conditional_sentences = [
        (choices.sheet, f"The sheet is “{choices.sheet}”."),
        (choices.encoding, f"The encoding is {choices.encoding}."),
        (choices.basis, f"Amounts with no stated basis are in {choices.basis}%."),
        (choices.amounts, f"Each amount is a {choices.amounts}."),
        (choices.base_element, f"The balance is {choices.base_element}."),
        (choices.decimal, f"The decimal mark is “{choices.decimal}”."),
        (not choices.check_values, "Impossible values are kept."),
        (not choices.check_totals, "Compositions that do not add up are rescaled."),
        (choices.corrections, f"Cells corrected: {len(choices.corrections):,}."),
    ]
    return [
        *(sentence for is_applicable, sentence in conditional_sentences if is_applicable),
        *(f"“{header}” is taken to be in {unit}." for header, unit in choices.units.items()),
        *(f"The role of “{header}” is {role}." for header, role in choices.roles.items()),
        *(
            f"A blank under “{header}” is read as: {meaning}."
            for header, meaning in choices.blanks.items()
        ),
        *(f"“{text}” is grouped under {route}." for text, route in choices.routes.items()),
    ]
