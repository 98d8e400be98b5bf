"""The dashboard of a running cluster, in a real browser."""

import pytest
from playwright.sync_api import expect

import wattdb
from tests.cluster.processes import is_frozen
from wattdb.local import LocalCluster
from wattdb_common.quoting import quote_name

MARKUP = "<img src=x onerror=alert(1)>"
ENDLESS = "SELECT sum(hash(range)) FROM range(1000000000000)"

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cluster")
    with LocalCluster(directory, storage=2, processing=1, policy="static") as cluster:
        with wattdb.connect(cluster.url) as connection, connection.cursor() as cursor:
            name = quote_name(MARKUP)
            cursor.execute(f"CREATE TABLE {name} AS SELECT '{MARKUP}' AS {name} FROM range(5000)")
        yield cluster


@pytest.fixture
def page(cluster, browser):
    """It must raise no error, and ask nothing of anyone but the master."""
    url = cluster.admin.web_url()
    page = browser.new_page()
    page.set_default_timeout(60_000)
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url)
    yield page
    page.close()
    assert errors == []
    assert [each for each in requests if not each.startswith(url.partition("?")[0])] == []


def go_to(page, view):
    page.locator(f"nav a[href='#{view}']").click()


def run(page, sql):
    go_to(page, "sql")
    page.get_by_label("SQL").fill(sql)
    page.get_by_label("SQL").press("Control+Enter")


def test_a_node_is_seen_to_sleep_and_wake(cluster, page):
    node = page.locator("[data-node=storage-2]")
    expect(node.locator(".badge")).to_have_text("awake")
    node.get_by_role("button", name="Suspend").click()
    expect(node.locator(".badge")).to_have_text("asleep")
    expect(node).to_contain_text("pinned asleep")
    expect(page.locator("#tiles")).to_contain_text("2 of 3")
    assert is_frozen(cluster.pids()["storage-2"])

    node.get_by_role("button", name="Wake").click()
    expect(node.locator(".badge")).to_have_text("awake")
    assert not is_frozen(cluster.pids()["storage-2"])
    expect(page.locator(".event").first).to_contain_text("storage-2awake")
    node.get_by_role("button", name="Auto").click()
    expect(node.get_by_role("button", pressed=True)).to_have_text("Auto")
    expect(page.locator("#chart .trace")).to_have_count(4)


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_markup_stays_text_and_every_view_fits(page, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)

    def check(selector, text):
        expect(page.locator(selector).first).to_contain_text(text)
        assert page.locator("main img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    check("#chart .ytick", "W")
    go_to(page, "tables")
    check("#table-list td", MARKUP)
    run(page, f"SELECT error('{MARKUP}')")
    check("#result .error", MARKUP)
    run(page, f"FROM {quote_name(MARKUP)} LIMIT {width}")
    check("#result th", MARKUP)
    check("#result td", MARKUP)
    page.get_by_role("link", name="Details").click()
    check("#query pre", MARKUP)
    check("#query h3 + pre", MARKUP)
    check("#query-list .statement", MARKUP)


def test_a_query_is_cancelled_from_the_list_or_the_box(page):
    run(page, ENDLESS)
    go_to(page, "queries")
    page.locator("#query-list").get_by_role("button", name="Cancel").click()
    expect(page.locator("#query-list .badge").first).to_have_text("cancelled")

    run(page, ENDLESS)
    expect(page.locator("#active-count")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#active-count")).to_be_hidden()


def test_the_token_leaves_the_address_and_decides_what_is_allowed(cluster, page):
    suspend = page.get_by_role("button", name="Suspend").first
    expect(suspend).to_be_enabled()
    assert "token" not in page.url
    page.reload()
    expect(suspend).to_be_enabled()

    page.goto(page.url + "?token=wrong")
    page.get_by_label("Token").fill(cluster.admin.create_token("guest", "read-only"))
    page.get_by_role("button", name="Open").click()
    expect(suspend).to_be_disabled()
    cluster.admin.revoke_token("guest")
    expect(page.get_by_label("Token")).to_be_visible()
