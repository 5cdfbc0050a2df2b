import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest
from pydantic import ValidationError

from runsift.pages.plan import plan
from runsift.pages.render import PageError, render
from runsift.settings import Settings
from tests.pages.studies import sift, write_run


@pytest.fixture
def layout(tmp_path):
    write_run(tmp_path / "logs/a", steps=(10,))
    return sift(tmp_path / "logs", tmp_path / 'r {e}\'s "$ults" é')[0]


def own_page(layout, text, name="mine.py", **options):
    path = layout.root.parent / name
    path.write_text(text)
    settings = Settings(reports={"notebooks": [str(path)], **options})
    plan(layout, settings)
    render(layout, f"custom/{path.stem}", settings)
    return (layout.reports / f"custom/{path.stem}.html").read_text()


def test_a_users_notebook_becomes_a_page_without_code_or_warnings(layout, tmp_path, monkeypatch):
    other_kernel = tmp_path / "jupyter/kernels/python3/kernel.json"
    other_kernel.parent.mkdir(parents=True)
    other_kernel.write_text(json.dumps({"argv": ["false"], "display_name": "other", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    long_temp = tmp_path / ("t" * 120)
    long_temp.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(long_temp))
    (tmp_path / "beside.py").write_text("WORD = '<hello>'")
    page = own_page(
        layout,
        "# %% [markdown]\n# ## My heading\n\n# %%\nimport sys, warnings, beside, runsift\n"
        "import matplotlib.pyplot as plt\nwarnings.warn('deprecated')\n"
        "print(beside.WORD, sys.executable, runsift.open(results).runs.collect()['status'][0])\n"
        "plt.plot([1])\n",
    )
    assert "<h2>My heading</h2>" in page
    assert f"&lt;hello&gt; {sys.executable} finished" in page
    assert "data:image/png;base64" in page
    assert not any(text in page for text in ("deprecated", "import sys", "Line2D"))
    executed = nbformat.read(layout.reports / "custom/mine.ipynb", as_version=4)
    nbformat.validate(executed)
    assert executed.cells[-1].outputs


def test_a_failing_notebook_leaves_the_previous_page(layout):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("print(6 * 7)")])
    before = own_page(layout, nbformat.writes(notebook), "mine.ipynb")
    assert "<pre>42" in before
    with pytest.raises(PageError, match=r"mine\.py.*ZeroDivisionError"):
        own_page(layout, "1 / 0")
    assert (layout.reports / "custom/mine.html").read_text() == before


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("mine.py", "import time; time.sleep(60)", "more than 3 s"),
        ("mine.py", "import os; os._exit(1)", "kernel died"),
        ("mine.ipynb", "{ not json", "JSON"),
    ],
)
def test_a_page_that_never_rendered_says_why(layout, name, text, cause):
    with pytest.raises(PageError, match=cause):
        own_page(layout, text, name, cell_timeout=3)
    assert cause in (layout.reports / "custom/mine.html").read_text()


def test_parallel_kernels_do_not_collide(layout, tmp_path):
    paths = [tmp_path / f"n{number}.py" for number in range(4)]
    for number, path in enumerate(paths):
        path.write_text(f"print({number} + 1000)")
    settings = Settings(reports={"notebooks": list(map(str, paths))})
    plan(layout, settings)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda path: render(layout, f"custom/{path.stem}", settings), paths))
    for number in range(4):
        assert f"<pre>{number + 1000}" in (layout.reports / f"custom/n{number}.html").read_text()


@pytest.mark.parametrize(
    ("notebooks", "cause"), [(["a.txt"], "not a notebook"), (["a.py", "b/a.ipynb"], "two")]
)
def test_notebook_settings_are_checked(notebooks, cause):
    with pytest.raises(ValidationError, match=cause):
        Settings(reports={"notebooks": notebooks})
