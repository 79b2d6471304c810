"""Drawing and editing areas in the browser. The tests share one daemon."""

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.areas import rectangle
from tests.support.waiting import wait_until
from tests.web.browsing import Site, button, corners, drag, fits_across, middle, press, saved, spot, stroke

PATH = rectangle(0.2, 0.2, 0.6, 0.7, min_area=0.007, min_stay_s=2.5, off_delay_s=0)
both_sizes = pytest.mark.parametrize("device", ["desktop", "phone"])


@pytest.fixture(scope="module")
def running(shared_daemon, camera):
    cv2.imwrite(str(shared_daemon.folder / "mask.png"), np.eye(8, dtype=np.uint8) * 255)
    yard = {"source": camera.url, "zones": {"lawn": {"mask_file": "mask.png"}}}
    site = Site(shared_daemon, {"door": {"source": camera.url}, "yard": yard})
    wait_until(lambda: site.state()["size"] and site.state("yard")["size"])
    return site


@pytest.fixture
def site(running):
    """The door has one zone, named path."""
    for area in running.state()["areas"]:
        running.edit(area["name"], table=area["table"])
    running.edit(None, "path", PATH)
    return running


def row(page, name):
    return page.locator("#area-list button", has_text=name)


@both_sizes
def test_a_double_tap_cannot_delete_and_a_delete_can_be_undone(site, visit, device):
    site.ask("change", "door", {"zones_only": True})
    page = visit(site.url, device)
    press(row(page, "path"))
    places = {name: middle(button(page, name)) for name in ("Remove corner", "Save", "Delete")}
    drag(page, (0.2, 0.2))
    for _ in range(2):
        stroke(page, places["Remove corner"])
        expect(corners(page)).to_have_count(3)
    assert {name: middle(button(page, name)) for name in places} == places
    assert fits_across(page)

    press(button(page, "Delete"))
    expect(page.locator("#notice")).to_contain_text("Deleted “path”.")
    assert (site.areas(), site.state()["zones_only"]) == ({}, False)
    press(button(page, "Undo"))
    expect(page.get_by_role("switch", name="Only motion in zones")).to_be_checked()
    assert site.areas() == {"path": PATH}


def test_the_second_click_of_a_double_click_presses_nothing_new(site, visit):
    page = visit(site.url)
    row(page, "path").click()
    place = middle(button(page, "Cancel"))
    page.mouse.click(*place)
    # Stands for whatever the layout brings to that place on some screen.
    page.get_by_role("switch", name="Detection").evaluate(
        "(input, [x, y]) => Object.assign(input.style, {position: 'fixed', left: `${x - 9}px`, top: `${y - 9}px`})",
        place,
    )
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.get_by_role("switch", name="Detection").is_checked()


def test_zones_only_is_shown_for_as_long_as_it_is_on(site, visit):
    site.edit("path")
    site.ask("change", "door", {"zones_only": True})
    page = visit(site.url)
    page.get_by_role("switch", name="Only motion in zones").click()
    expect(page.locator("#zones-only-row")).to_be_hidden()
    assert not site.state()["zones_only"]


@both_sizes
def test_a_half_drawn_outline_is_not_lost_without_a_question(site, visit, device):
    page = visit(site.url, device)
    press(button(page, "Add zone"))
    drag(page, (0.7, 0.2))
    drag(page, (0.9, 0.2))
    for leave in (row(page, "path"), button(page, "yard"), button(page, "Add ignore area"), None):
        press(leave) if leave else page.keyboard.press("Escape")
        press(button(page, "Keep editing"))
        expect(corners(page)).to_have_count(2)
    press(row(page, "path"))
    press(button(page, "Discard them"))
    expect(page.get_by_label("Name")).to_have_value("path")
    page.keyboard.press("Escape")
    expect(page.locator("#editor")).to_be_hidden()


@pytest.mark.parametrize("device", ["phone", "landscape"])
def test_a_finger_draws_what_it_means_to(site, visit, device):
    page = visit(site.url, device)
    press(button(page, "Add zone"))
    expect(page.locator("#stage")).to_be_in_viewport(ratio=0.99)
    expect(button(page, "Save")).to_be_in_viewport()
    x, y = spot(page, 0.7, 0.3)
    stroke(page, (x, y), (x + 17, y + 17), (x + 9, y + 9))
    expect(corners(page)).to_have_count(1)
    for count, place in enumerate([(x + 22, y), (x + 22, y + 15), (x, y + 22)], 2):
        stroke(page, place)
        expect(corners(page)).to_have_count(count)
    page.get_by_label("Name").tap()
    page.keyboard.type("step")
    saved(page)
    drawn = [spot(page, *point) for point in site.areas()["step"]["points"]]
    assert [(round(x - drawn[0][0]), round(y - drawn[0][1])) for x, y in drawn] == [(0, 0), (22, 0), (22, 15), (0, 22)]


def test_a_scroll_that_starts_on_the_slider_changes_nothing(site, visit):
    site.ask("change", "door", {"sensitivity": 0.5})
    page = visit(site.url, "phone")
    changes = []
    page.on("request", lambda request: request.post_data and changes.append(request.post_data_json))
    slider = page.get_by_label("Sensitivity")
    x, y = middle(slider)
    stroke(page, *[(x - 120 + step, y - 10 * step) for step in range(10)], *[(x - 110, y - 90)] * 5)
    page.wait_for_function("() => scrollY > 0")
    page.wait_for_timeout(600)  # Longer than the page waits before it saves.
    assert (changes, slider.input_value()) == ([], "0.5")

    slider.evaluate("(slider) => slider.scrollIntoView({block: 'center'})")
    slider.tap(trial=True)  # Waits until the page has come to rest.
    x, y = middle(slider)
    with page.expect_response("**/api/change?*"):
        stroke(page, *[(x + 20 * step, y) for step in range(6)])
    assert len(changes) == 1
    assert site.state()["sensitivity"] > 0.7


def test_an_edit_is_refused_if_another_browser_was_first(site, visit):
    page = visit(site.url)
    row(page, "path").click()
    site.edit("path", "drive", PATH)
    for action in ("Save", "Delete"):
        button(page, action).click()
        expect(page.locator("#fault")).to_contain_text("renamed, changed or deleted elsewhere")
        drag(page, (0.2, 0.2), (0.1, 0.1))
    button(page, "Cancel").click()

    button(page, "Add zone").click()
    drag(page, (0.7, 0.7), (0.9, 0.9))
    site.edit(None, "Zone 1", PATH)
    button(page, "Save").click()
    expect(page.locator("#fault")).to_have_text("That name is already in use.")
    assert site.areas() == {"drive": PATH, "Zone 1": PATH}


def test_faults_are_in_plain_words(site, visit):
    page = visit(site.url)
    row(page, "path").click()
    page.get_by_label("Name").fill('"é"/b')
    button(page, "Save").click()
    expect(page.locator("#fault")).to_have_text("A name cannot hold '/', which has a meaning in MQTT topics.")
    page.get_by_label("Name").fill('"é" b')
    drag(page, (0.2, 0.2), (0.9, 0.5))
    button(page, "Save").click()
    expect(page.locator("#fault")).to_have_text("The outline crosses itself; give the corners in order around it.")
    drag(page, (0.9, 0.5), (0.2, 0.2))
    page.get_by_text("This zone's own settings").click()
    page.get_by_label("Shortest stay").fill("99999")
    button(page, "Save").click()
    expect(page.locator("#fault")).to_have_text("The shortest stay must be less than or equal to 3600.")


@both_sizes
def test_a_press_on_an_area_opens_it_even_inside_another(site, visit, device):
    site.edit(None, "bush", rectangle(0.3, 0.4, 0.5, 0.6), table="ignore")
    site.edit(None, "all", rectangle())
    page = visit(site.url, device)
    expect(page.locator("#areas g")).to_have_count(3)
    drag(page, (0.4, 0.55))
    expect(page.get_by_label("Name")).to_have_value("bush")


def test_the_keyboard_alone_makes_a_zone(site, visit):
    page = visit(site.url)
    button(page, "Add zone").press("Enter")
    expect(page.get_by_label("Name")).to_be_focused()
    page.keyboard.type("gate")
    for key in ("Shift+Tab", "Enter", "Shift+ArrowLeft", "ArrowUp", "Tab", "Delete"):
        page.keyboard.press(key)
    page.get_by_label("Name").press("Enter")
    expect(page.locator("#editor")).to_be_hidden()
    assert site.areas()["gate"] == {"points": [[0.25, 0.295], [0.7, 0.7], [0.3, 0.7]]}


def test_a_reshaped_zone_keeps_its_other_keys(site, visit):
    page = visit(site.url)
    row(page, "path").click()
    drag(page, (0.4, 0.2), (0.4, 0.1))
    page.get_by_label("Name").fill("drive")
    saved(page)
    drive = site.areas().pop("drive")
    assert drive["points"].pop(1) == pytest.approx([0.4, 0.1], abs=0.003)
    assert drive == PATH


def test_an_area_from_a_mask_image_is_listed_and_left_alone(site, visit):
    page = visit(f"{site.url}?camera=yard")
    expect(page.locator("#area-list li")).to_have_text("lawnZone, from a mask image in the config file")
    expect(page.locator("#area-list button, #areas g")).to_have_count(0)


@both_sizes
def test_the_arrow_of_a_line_points_the_way_that_counts_as_in(site, visit, device):
    page = visit(site.url, device)
    press(button(page, "Add line"))
    for end in [(0.1, 0.5), (0.9, 0.5)]:
        drag(page, end)
    assert middle(page.locator(".arrow span"))[1] > spot(page, 0.5, 0.5)[1] + 20
    press(button(page, "Swap direction"))
    saved(page)
    assert middle(page.locator(".arrow span"))[1] < spot(page, 0.5, 0.5)[1] - 20
    assert np.allclose(site.areas(table="lines")["Line 1"]["points"], [[0.9, 0.5], [0.1, 0.5]], atol=0.005)
    page.locator("#stage").scroll_into_view_if_needed()
    drag(page, (0.75, 0.52))
    expect(page.get_by_label("Name")).to_have_value("Line 1")
