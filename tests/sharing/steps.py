"""Steps that the browser tests of sharing have in common."""

from playwright.sync_api import expect


def button(where, name):
    return where.get_by_role("button", name=name, exact=True)


def go_to(page, title):
    page.get_by_test_id("stTopNavLink").filter(has_text=title).click()
    expect(page.locator(".pn-header h1")).to_have_text(title)


def last_message(page):
    return page.get_by_test_id("stChatMessage").last
