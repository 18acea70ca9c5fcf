from dataclasses import replace

import pytest

import tuner
from tests.support.browser import NO_BROWSER, chromium, find_chromium
from tests.support.made_up_runs import made_up_run, with_query_texts

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not find_chromium(), reason=NO_BROWSER)]


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser):
    """Opens a run's report. The test fails if the page logs anything, asks anything or loads anything."""
    page = browser.new_page()
    noises, requests, opened = [], [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda noise: noises.append(noise))
    page.on("request", lambda request: requests.append(request.url))

    def open_report(run):
        opened.append(tuner.write_report(run).as_uri())
        page.goto(opened[-1])
        return page

    yield open_report
    page.close()
    assert noises == []
    assert requests == opened


def labels(page):
    return page.locator(".query bdi").all_text_contents()


def gain(outcome):
    return outcome.tuned_score - outcome.baseline_score


def test_sorting_searching_and_paging(visit, tmp_path):
    run = made_up_run(tmp_path)
    outcomes = run.test.outcomes + run.train.outcomes
    page = visit(run)
    assert labels(page) == [one.query.text for one in sorted(outcomes, key=gain, reverse=True)[:20]]
    page.click("#more")
    by_baseline = [one.query.text for one in sorted(outcomes, key=lambda one: one.baseline_score)]
    page.click("[data-key=baseline]")
    assert labels(page) == by_baseline[::-1]
    page.click("[data-key=baseline]")
    assert labels(page) == by_baseline
    page.click("[data-key=label]")
    assert labels(page) == sorted(by_baseline)
    page.fill("#search", " CÉDAR")
    assert labels(page) == sorted(text for text in by_baseline if "cedar" in text) != []
    page.fill("#search", "no such query")
    assert (labels(page), page.text_content("#count")) == ([], "No match")
    page.fill("#search", "")
    page.select_option("#side", label="Held out")
    assert labels(page) == sorted(one.query.text for one in run.test.outcomes)


def test_a_query_opens_to_its_results_with_titles_and_grades(visit, tmp_path):
    run = made_up_run(tmp_path, folds=5)
    best = max(run.test.outcomes, key=gain)
    page = visit(run)
    page.locator(".query").first.click()
    marks = []
    for shown, hits in zip(page.locator(".results ol").all(), (best.baseline, best.tuned), strict=True):
        assert shown.locator(".title").all_text_contents() == [run.titles[one] for one in hits.ids[:10]]
        grades = [best.query.grades.get(one) for one in hits.ids[:10]]
        marks += ["unjudged" if grade is None else f"grade {grade:g}" for grade in grades]
    assert page.locator(".grade").all_text_contents() == marks
    assert "unjudged" in marks
    page.locator(".query button").first.press("Enter")
    assert page.locator(".results").count() == 0


def test_a_hurt_query_leads_to_its_results(visit, tmp_path):
    run = made_up_run(tmp_path)
    page = visit(run)
    page.locator("#hurt button").first.click()
    assert page.text_content("[aria-expanded=true] bdi") == min(run.test.outcomes, key=gain).query.text


def test_a_script_in_a_query_or_title_shows_as_text(visit, tmp_path):
    text = "</script><script>alert(1)</script><!--<img src=x onerror=alert(2)> &amp;"
    run = with_query_texts(made_up_run(tmp_path), text)
    page = visit(replace(run, titles=dict.fromkeys(run.titles, text)))
    page.locator(".query").first.click()
    for place in (".query bdi", ".title", "#hurt button"):
        assert page.locator(place).first.inner_text() == text


def test_the_policy_stops_a_script_that_is_not_the_pages_own(browser, tmp_path):
    path = tuner.write_report(made_up_run(tmp_path))
    path.write_bytes(path.read_bytes().replace(b"<main>", b"<main><script>document.title = 'ran'</script>"))
    with browser.new_page() as page:
        page.goto(path.as_uri())
        assert page.title() == "Search relevance of shop"


def test_it_fits_a_phone(visit, tmp_path):
    page = visit(with_query_texts(made_up_run(tmp_path, folds=5, params={"bq": "x" * 300}), "y" * 300))
    page.set_viewport_size({"width": 360, "height": 700})
    page.locator(".query").first.click()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_any_of_10000_queries_can_be_found_and_opened(visit, tmp_path):
    run = made_up_run(tmp_path, queries=10_000, documents=20_000, trials=5000)
    page = visit(run)
    assert (tmp_path / "report.html").stat().st_size < 10**7
    page.fill("#search", "q9999")
    page.click(".query")
    assert page.locator(".title").first.text_content() == run.titles[run.train.outcomes[-1].baseline.ids[0]]
