"""The day's stories from Kafka: the API, the command and the page."""

import json

import pytest
from playwright.sync_api import expect

from tests.agents.narrative.support import on
from tests.agents.narrative.test_stories import about, ordinary
from tests.console.support import fresh
from tests.support.waiting import wait_until

DAY = -3_000  # before the articles of every other test


@pytest.fixture(scope="module")
def published(shared):
    sent = ordinary(*range(DAY - 4, DAY + 1), size=8) + about("Zephyr Tours", DAY, 6)
    sent[-1] |= {"url": "javascript:alert(1)"}
    topic = fresh("desk")
    shared.console.alerts_for([each | {"topic": topic} for each in sent])

    def listed():
        stories = shared.console.get("/v1/stories", day=on(DAY)).json["stories"]
        return stories and stories[0]["count"] == 6

    wait_until(listed, 20, "the stories")


def test_the_api_and_the_command_give_the_same_list(shared, published):
    answer = shared.console.get("/v1/stories", day=on(DAY), limit=1).json
    assert (answer["day"], answer["previous"]) == (on(DAY), on(DAY - 1))
    assert [story["story"] for story in answer["stories"]] == ["Zephyr Tours"]
    printed = shared.run("stories", "--day", on(DAY), "--limit", 1, "--json", check=True).stdout
    assert [json.loads(line) for line in printed.splitlines()] == answer["stories"]
    assert shared.console.get("/v1/stories", day="soon").status == 400


def test_the_view_opens_on_the_stories_and_links_only_to_the_web(page, published):
    page.goto(f"/#narrative?day={on(DAY)}")
    row = page.get_by_role("row", name="Zephyr Tours")
    expect(row.get_by_role("link").first).to_have_attribute("href", "https://example.org/0")
    expect(page.locator("a[href^=javascript]")).to_have_count(0)
    page.get_by_role("link", name=f"← {on(DAY - 1)}").click()
    expect(page.get_by_role("heading", name=f"Stories of {on(DAY - 1)}")).to_be_visible()


def test_any_day_can_be_chosen_even_after_a_bad_one(page, published):
    page.goto("/#narrative?day=soon")
    expect(page.get_by_text("expected a day")).to_be_visible()
    page.get_by_label("Go to a day").fill(on(DAY))
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("row", name="Zephyr Tours")).to_be_visible()
    page.get_by_label("Go to a day").fill("1999-01-01")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Stories of 1999-01-01")).to_be_visible()
    page.get_by_label("Go to a day").clear()
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("heading", name="Stories of 20")).to_be_visible()


@pytest.mark.parametrize(
    ("url", "links"),
    [
        ("https://example.org/a", 1),
        ('https://example.org/"><b>a</b>', 1),
        ("javascript:go()", 0),
        ("data:text/html,<b>https://example.org</b>", 0),
        ("//example.org/a", 0),
    ],
)
def test_an_alert_links_to_its_article_on_the_web(page, console, url, links):
    article = {"topic": fresh("desk"), "time": on(0), "title": "Hawkish Fed, record inflows"}
    alert, *_ = console.alerts_for(article | {"url": url})
    page.goto(f"/#alert?id={alert['id']}")
    expect(page.get_by_text(url)).to_be_visible()
    expect(page.get_by_role("link", name=url)).to_have_count(links)


def test_a_day_with_no_article_is_a_gap_in_the_figures(page, console):
    topic = fresh("gappy")
    sent = [{"topic": topic, "time": on(n), "title": "Note", "intensity": 60} for n in (0, 2)]
    console.alerts_for(sent)
    page.goto(f"/#narrative?key={topic}")
    page.get_by_text("The figures by day").click()
    expect(page.get_by_role("row", name=f"{on(0)} 60 1")).to_be_visible()
    expect(page.get_by_role("row", name=f"{on(1)} – 0")).to_be_visible()


def test_a_topics_first_day_is_drawn_on_an_axis_of_days(page, console):
    topic = fresh("new")
    console.alerts_for({"topic": topic, "time": on(0), "title": "Note", "intensity": 60})
    page.goto(f"/#narrative?key={topic}")
    expect(page.locator(".u-legend")).to_contain_text("intensity60")
    plot = page.locator(".u-over")
    plot.hover()
    dot, area = page.locator(".u-cursor-pt").first, plot.bounding_box()
    middle = area["x"] + area["width"] / 2
    wait_until(lambda: abs((dot.bounding_box() or {"x": 0})["x"] - middle) < 20)
