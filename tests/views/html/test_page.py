"""What every template can rely on."""

import jinja2
import pytest

from fullrobin.views.html import page
from fullrobin.views.html.roundrobin import notebook_html

from support.finished_runs import run_of


@pytest.fixture
def render_afresh(monkeypatch):
    """As a new process would, with that cache folder."""

    def render(cache):
        monkeypatch.setattr("platformdirs.user_cache_dir", lambda *_, **__: cache)
        page._environment.cache_clear()
        return notebook_html(run_of("two groups").summary, run_of("two groups").subsets)

    yield render
    page._environment.cache_clear()


def test_a_missing_value_is_an_error_and_not_a_blank():
    with pytest.raises(jinja2.UndefinedError, match="opening"):
        page.render("notebook.html")


def test_a_second_process_compiles_nothing(render_afresh, tmp_path, monkeypatch):
    first = render_afresh(tmp_path)
    monkeypatch.delattr(jinja2.Environment, "compile")
    assert render_afresh(tmp_path) == first


def test_an_unusable_cache_costs_nothing_but_time(render_afresh, tmp_path):
    first = render_afresh(tmp_path)
    (cached,) = tmp_path.rglob("*.cache")
    assert render_afresh(cached) == first  # No folder can be made under a file.
    cached.write_bytes(cached.read_bytes()[:500])
    assert render_afresh(tmp_path) == first
