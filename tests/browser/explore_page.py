"""Locators and actions for the Explore page."""

from playwright.sync_api import expect


def get_prediction_card(page):
    """Return the target's card, whose `data-` attributes hold its value, support and formula."""
    return page.locator(".prediction[data-value]")


def get_displayed_value(page):
    return float(get_prediction_card(page).get_attribute("data-value"))


def get_slider(page, name):
    return page.get_by_role("slider", name=name, exact=True)


def get_number_input(page, name):
    return page.get_by_role("spinbutton", name=f"{name} number", exact=True)


def get_amounts(page):
    """Return the values of the elements' number inputs."""
    return page.locator(".element").evaluate_all(
        "rows => Object.fromEntries(rows.map(row => "
        "[row.firstChild.textContent, row.querySelector('[type=number]').valueAsNumber]))"
    )


def get_thumb_position(control, share):
    """Return the position, in pixels, of the thumb of `control` at `share` of its range."""
    box = control.bounding_box()
    thumb_width = 18
    return box["x"] + thumb_width / 2 + share * (box["width"] - thumb_width), box["y"] + box[
        "height"
    ] / 2


def enter_text(control, text):
    control.fill(str(text))
    control.press("Enter")


def wait_for_prediction(page):
    """Wait until the prediction is for the at% in the number inputs, and return that formula."""
    formula = "".join(
        f"{element}{amount:g}" for element, amount in get_amounts(page).items() if amount
    )
    expect(get_prediction_card(page)).to_have_attribute("data-formula", formula)
    return formula
