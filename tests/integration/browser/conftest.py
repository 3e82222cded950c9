import pytest


@pytest.fixture
def page(browser, server):  # so that it closes before the server does
    """A script's error, a breach of the content security policy or a dialog fails the test."""
    problems = []
    with browser.new_page() as page:
        page.on("pageerror", problems.append)
        page.on("dialog", problems.append)
        page.on(
            "console", lambda said: said.type == "verbose" or "status of 4" in said.text or problems.append(said.text)
        )
        yield page
    assert problems == []


@pytest.fixture
def broken(world, server):
    world.edges("fx.rates > risk.exposure > aml.screening", "fx.rates > aml.screening", "sales.orders > risk.exposure")
    world.result("fx.rates", "pP")
    world.score()
    world.result("fx.rates", "pF")
    world.score()
    world.gate(inputs_of="aml.screening")
    return f"{server}/ui/"
