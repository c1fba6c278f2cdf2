"""Drives the trace page in headless Chromium: browse.py URL MARKUP."""

import shutil
import sys

from playwright.sync_api import expect, sync_playwright

url, markup = sys.argv[1:]
expect.set_options(timeout=120_000)

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(
        executable_path=shutil.which("chromium"),
        args=["--disable-gpu", "--disable-quic"],
    )
    page = browser.new_page()
    page.set_default_timeout(120_000)
    faults = []
    page.on("pageerror", faults.append)
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.goto(url)

    # The newest trace opens, with the span that blocked it chosen.
    expect(page.locator(".run")).to_have_count(2)
    expect(page.locator(".block")).to_have_text(["g1"])
    expect(page.locator(".banner")).to_contain_text("The guardrail g blocked the input")
    expect(page.locator(".span.blocking")).to_have_attribute("aria-pressed", "true")

    page.locator(".run", has_text=markup).click()
    expect(page.locator(".heading")).to_contain_text(f"group {markup}")
    expect(page.locator(".span.blocking")).to_have_count(0)
    page.locator(".span", has_text="generation").click()
    expect(page.locator(".message")).to_have_text([f"user{markup}", f"assistant{markup}"])
    expect(page.locator("body img, body script")).to_have_count(0)
    expect(page).to_have_title("Banister traces")

    page.locator(".block").click()
    expect(page.locator(".run .badge")).to_have_text(["blocked"])
    page.locator(".block").click()
    page.get_by_label("Workflow").select_option(markup)
    expect(page.locator(".run .badge")).to_have_text(["completed"])
    assert not faults, faults
