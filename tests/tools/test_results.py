"""What a function returns, as the model and the user get it."""

import io
import json

import altair as alt
import pandas as pd
import pytest
from PIL import Image

from pannier.tools.results import as_result


def shown(value):
    result = as_result(value, writes=False)
    return result.text, [output.kind for output in result.outputs]


def test_a_table_keeps_its_values_and_the_model_is_told_what_it_lacks():
    frame = pd.DataFrame({"day": pd.to_datetime(["2027-01-02", None]), "id": [2**60, 1], "x": [1.5, None]})
    [output] = as_result(frame, writes=False).outputs
    assert json.loads(output.data)["rows"] == [["2027-01-02T00:00:00", 2**60, 1.5], [None, 1, None]]
    counts = pd.DataFrame({"plan": list("aab")}).groupby("plan").size().rename("n")
    assert shown(counts) == ("The user sees a table of 2 rows. They are:\nplan,n\na,2\nb,1", ["table"])
    text, _ = shown(pd.DataFrame({"n": range(6000)}))
    assert text.startswith("The user sees a table of 6,000 rows. Only the first 50 follow:") and text.endswith("\n49")
    assert shown(frame.head(0)) == ("The user sees a table of 0 rows.", ["table"])
    assert shown([{"a": 1}, {"b": 2}]) == ('[{"a":1},{"b":2}]', ["table"])
    [odd] = as_result([{"name": "a\udc80", "x": float("inf")}], writes=False).outputs
    assert json.loads(odd.data)["rows"] == [["a?", None]]
    assert shown({"a": 1}) == ('{"a":1}', [])


def test_pictures_files_and_mixtures(tmp_path):
    (tmp_path / "a.svg").write_text("<svg onload='alert(1)'/>")
    picture, saved = Image.new("CMYK", (3000, 30)), io.BytesIO()
    assert shown(tmp_path / "a.svg") == ("The user can download the file a.svg (24 bytes).", ["file"])
    assert shown(tmp_path / "absent") == (str(tmp_path / "absent"), [])
    assert Image.open(io.BytesIO(as_result(picture, writes=False).outputs[0].data)).width == 2048
    picture.save(saved, "JPEG")
    assert shown(saved)[1] == shown(saved.getvalue())[1] == ["image", "file"]
    chart = alt.Chart(pd.DataFrame({"n": range(6000)})).mark_tick().encode(x="n")
    text, kinds = shown(("Sales rose.", picture, chart))
    assert (text.splitlines()[0], kinds) == ("Sales rose.", ["image", "file", "chart"])
    assert shown({"total": 3, "chart": chart})[1] == ["chart"]


def test_a_matplotlib_figure_is_a_picture_and_does_not_show_in_the_next():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    axes = pd.Series([1, 2]).plot(title="Sales")
    assert shown(axes) == ("The user sees the picture chart.png. It is a chart, labelled: Sales.", ["image"])
    assert pyplot.get_fignums() == []


def test_a_plotly_figure_is_a_chart_with_its_rows():
    express = pytest.importorskip("plotly.express")
    figure = express.bar(pd.DataFrame({"plan": ["a", "b"], "n": [2, 1]}), x="plan", y="n", title="Plans")
    assert shown(figure) == ('The user sees a chart "Plans" of 2 rows. They are:\nx,y\na,2\nb,1', ["chart"])


def test_outputs_are_stored_with_their_chat_and_go_with_it(engine, conversation, write, start):
    write("\nfrom PIL import Image\n@tool\ndef draw():\n    return Image.new('RGB', (4, 3))")
    store = engine.owner.store
    [call] = store.messages.get(start(("draw", {})).wait(60).id).calls
    assert call.result == "The user sees the picture picture.png. It is 4 × 3 pixels."
    assert store.outputs.images(call)[0].startswith("iVBOR")
    store.chats.purge(conversation.chat_id)
    assert store.outputs.images(call) == []
