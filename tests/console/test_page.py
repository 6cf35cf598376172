"""The page, in headless Chromium."""

from playwright.sync_api import expect

from crosswire.agents.registry import STREAMS
from tests.console.support import contradiction, emergency, example, fresh, income, readings, rule

MARKUP = '<img src=x onerror="document.title=1"><b id=made>'


def test_the_overview_has_charts_verdicts_and_new_alerts(page, console):
    page.goto("/")
    expect(page.locator(".chart canvas")).to_have_count(2)
    expect(page.locator(".u-legend").last).to_contain_text("cold-room0")
    expect(page.get_by_role("row", name="finance ok")).to_be_visible()
    (alert,) = console.alerts_for(contradiction(fresh("project")))
    expect(page.locator(".feed > li").first).to_contain_text(alert["key"])


def test_the_feed_filters_pages_and_keeps_its_filter_in_the_address(page, console):
    user = fresh("user")
    console.alerts_for([income(user, 1000 + n) for n in range(60)] + [income(user, 0)])
    page.goto("/#alerts")
    page.get_by_label("Key").fill(user)
    expect(page.locator(".feed > li", has_text=user)).to_have_count(50)
    page.get_by_role("button", name="Show older").click()
    expect(page.locator(".feed > li")).to_have_count(61)
    page.get_by_label("At least").select_option("critical")
    page.reload()
    expect(page.locator(".feed > li")).to_have_count(2)
    page.get_by_label("Detector").select_option("hunts")
    expect(page.get_by_text("No alert matches.")).to_be_visible()


def test_a_topics_days_are_drawn_with_their_alerts(page, console):
    topic = fresh("topic")
    console.alerts_for(example("narrative", topic))
    page.goto("/#narrative?key=absent")
    expect(page.get_by_text("Nothing is held on this topic")).to_be_visible()
    page.get_by_label("Find a topic").fill(topic)
    page.keyboard.press("Enter")
    expect(page.locator(".u-legend")).to_contain_text("intensity45")
    page.get_by_text("The figures by day").click()
    expect(page.get_by_role("row", name="2026-03-04 72")).to_contain_text("sharp spike")


def test_contested_evidence_is_orange_in_either_theme(page, console):
    match = fresh("match")
    console.alerts_for(example("hunts", match))
    page.emulate_media(color_scheme="dark")
    page.goto(f"/#hunts?key={match}")
    for theme in ("dark", "light"):
        expect(page.locator("html")).to_have_css("color-scheme", theme)
        contested, verified = (page.locator(".evidence", has_text=t) for t in ("prism", "aura"))
        expect(contested).to_have_css("border-top-color", "rgb(240, 124, 27)")
        expect(verified).not_to_have_css("border-top-color", "rgb(240, 124, 27)")
        page.get_by_role("button", name="theme").click()


def test_the_keyboard_goes_from_a_chosen_key_straight_to_its_page(page, console):
    user = fresh("user")
    console.alerts_for(emergency(user))
    page.goto("/#finance")
    page.get_by_label("Find a person").fill(user)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=user)).to_be_focused()


def test_a_phone_breaks_no_word_in_a_persons_facts(page, console):
    user = fresh("user")
    facts = {"employment": "unemployed", "income": 78_000, "marital_status": "married"}
    console.alerts_for({"user": user, "time": "2026-03-01", "facts": facts})
    page.set_viewport_size({"width": 340, "height": 800})
    page.goto(f"/#finance?key={user}")
    assert page.get_by_text("unemployed").evaluate("e => e.getClientRects().length") == 1
    assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_markup_in_events_is_shown_as_text(page, console):
    key, time = fresh(MARKUP), "2026-03-01"
    evidence = {"kind": "evidence", "type": "prism", "reading": "green"}
    console.alerts_for(
        [
            rule(key, MARKUP, f"Use Redis for caching. {MARKUP}"),
            rule(key, "no", "Never use Redis for caching"),
            {"topic": key, "time": time, "title": f"Hawkish Fed, record inflows {MARKUP}"},
            *({"user": key, "time": time, "facts": {MARKUP: MARKUP * n}} for n in (1, 2)),
            {"match": key, "time": time, "id": MARKUP, "player": MARKUP, **evidence},
        ]
    )
    for view in ("narrative", "constraints", "finance", "hunts"):
        page.goto("/#alerts")
        page.evaluate("([v, key]) => location.hash = `${v}?key=${key}`", [view, key])
        expect(page.locator(".key")).to_contain_text(MARKUP)
        expect(page.get_by_text("Loading…")).to_have_count(0)
        assert page.locator("main img, #made").count() == 0


def test_the_offline_banner_appears_and_clears(page):
    page.goto("/")
    expect(page.locator("#verdict")).to_have_text("ok")
    page.context.set_offline(True)
    expect(page.locator("#troubles")).to_have_text("The console does not answer.")
    expect(page.locator("#verdict")).to_have_text("unknown")
    page.context.set_offline(False)
    expect(page.locator("#troubles")).to_be_empty()


def test_a_typed_address_keeps_every_filter(page, console):
    users = fresh("user"), fresh("user")
    console.alerts_for(emergency(users[0]) + emergency(users[1]))
    keys = "&".join(f"key={user}" for user in users)
    page.goto(f"/#Alerts?{keys}&detector=Finance,hunts&Kind=Escalation&min-severity=CRITICAL")
    expect(page.locator(".feed > li")).to_have_count(2)
    expect(page.get_by_label("Kind")).to_have_value("escalation")
    expect(page.get_by_label("Detector")).to_have_value("Finance,hunts")


def test_a_key_is_found_by_a_part_of_its_name_and_shown_whole(page, console):
    tag = fresh("x")
    user = f"GBP/USD {'long' * 40} {tag}"
    console.wait_for(console.alerts_for(emergency(user)), key=user)
    page.goto("/#alerts")
    page.get_by_label("Search").fill(f"gbpusd {tag} ")
    expect(page.locator(".feed > li")).to_have_count(2)
    assert page.locator(".feed .what .muted").first.evaluate("e => e.scrollWidth <= e.clientWidth")
    page.goto("/#finance")
    page.get_by_label("Find a person").fill(f"{tag.upper()} ")
    page.keyboard.press("Enter")
    expect(page.locator(".key")).to_have_text(user)


def test_a_users_detector_has_a_view_with_a_chart_of_its_rule(page, console):
    sensor = fresh("sensor")
    console.alerts_for(readings(sensor, 4, 4.125, 11.5, 12))
    page.goto("/")
    page.get_by_role("link", name="Cold-room", exact=True).click()
    page.locator(".results").get_by_role("link", name=sensor).click()
    expect(page.get_by_role("heading", name="too-warm")).to_contain_text("open")
    expect(page.locator(".u-legend")).to_contain_text("value12alert11.5")


def test_the_count_of_dead_letters_leads_to_their_causes_and_a_redrive(page, console):
    event = {"project": fresh("project"), "time": "2026-03-01", "kind": "skill_decision"}
    assert console.post(event | {"name": "absent", "accept": True}, wait="true").status == 409
    page.goto("/")
    page.locator(".tiles a[href='#dead-letters']").click()
    page.get_by_label("Field").fill("name")
    page.get_by_role("row", name="1 waiting").get_by_role("button", name="Redrive").click()
    page.get_by_role("button", name="Confirm redrive").click()
    expect(page.locator("#notice")).to_contain_text("1 record sent again.")


def test_on_a_phone_nothing_is_off_the_screen(page, console):
    key = fresh("k" * 80)
    console.alerts_for([event for detector in STREAMS for event in example(detector, key)])
    page.set_viewport_size({"width": 360, "height": 740})
    for view in ("overview", "alerts", *STREAMS):
        page.goto(f"/#{view}?key={key}")
        expect(page.locator(".feed > li").first).to_be_visible()
        expect(page.get_by_text("Loading…")).to_have_count(0)
        beyond = """() => [...document.querySelectorAll("main :is(td, p, a, button, input, h2)")]
            .filter((e) => e.getBoundingClientRect().right > 360).map((e) => e.outerHTML)"""
        assert page.evaluate(beyond) == [], view
