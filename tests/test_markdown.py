import re
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pannier.core.markdown import direction, is_portable, sections, settled_length, to_html
from pannier.core.messages import Figure

AS_WRITTEN = r"""
2*3*4 and a*b + c*d
2 *3* 4, 5 *x* 2 and (a+b) *(c+d)* e
* * * * * backup.sh
ls *test*.py; LIKE '_a_'
x**2 + y**2
(a+b)*(c+d)*e and 2 * 3 * 4
SELECT COUNT(*), SUM(*) FROM t
def f(*args, **kwargs) and g(*a, **b)
src/*/test/*.py or **/*.py or *.md and *.txt
/* one */ and /* two */
长*宽*高
C:\Users\bob\.ssh and C:\_tmp\*.txt and C:\$Recycle.Bin
\\server\share\#1 and .\_build
\d+\.\d+\$ and a\.b
__init__.py, __name__ == "__main__", _private_.py and snake_case_name
obj.__dict__ and _a and b_c
$5 to $10, or 5$
$5, 6$ and 5$ or 6$
$5-$10, US$5/US$6
价格$5或10$
$HOME/$USER and ${A}${B} and $(pwd)/$(date)
handlers[name](event) and a[0](1)
[1]: https://example.com/a_b_c
&copy=1&amp;x and AT&T
:note[x] :red[x] :tada: :material/home: a -> b -- c ~5 to ~6
<b>b</b> <script>x</script> a<br>b
as in \[1\]
"""


def shown(text):
    return unescape(re.sub("<[^>]*>", "", to_html(text))).strip()


@pytest.mark.parametrize("text", AS_WRITTEN.strip().splitlines())
def test_sums_paths_names_and_prices_stay_as_written(text):
    assert shown(text) == text
    assert shown(f"- **Note:** {text}") == f"Note: {text}"


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("*a* _b_ **c**, (**d**): ***e***", "<em>a</em> <em>b</em> <strong>c</strong>, (<strong>d</strong>): <em><s"),
        ("In 2020 *all* 5 left, 3 *a* day", "<em>all</em> 5 left, 3 <em>a</em> day"),
        ("__two words__ ~~x~~", "<strong>two words</strong> <s>x</s>"),
        ("**2*3*4**", "<strong>2*3*4</strong>"),
        ("**__init__.py**", "<strong>__init__.py</strong>"),
        ("**.env** or **`x`**", "<strong>.env</strong> or <strong><code"),
        ("请**注意：**这里", "请<strong>注意：</strong>这里"),
        ("函数$f(x)$的值", '函数<code class="pn-math" dir="ltr">f(x)</code>的值'),
        (r"$2 + 2 = 4$, \(x\), $ \frac{a}{b} $", r'x</code>, <code class="pn-math" dir="ltr">\frac{a}{b}</code>'),
        ("So:\n$$\na\n- b\n$$\nDone", 'pn-display" dir="ltr">a\n- b</code>'),
        (r"\$5 and a\_b", "$5 and a_b"),
        ("| a | b |\n|---|---|\n| `x|y` | 1<br>2 |", "x|y</code></td>\n<td>1<br>2</td>"),
        ("| a | b |\n|---|---|\n| $|x|$ | 1 | 2 |", "|x|</code></td>\n<td>1 | 2</td>"),
        ("| a | b |\n|---|---|\n| $5 | 6$ |", "<td>$5</td>\n<td>6$</td>"),
        ("1. " * 200 + "end", "1. end"),
        ("**Step 1:**Go **5**%", "<strong>Step 1:</strong>Go <strong>5</strong>%"),
        ("3. a\n7. b", '<li value="7">'),
        ("See https://a.test/x_(y).", 'noreferrer">https://a.test/x_(y)</a>.'),
        ("Python היא שפת תכנות", '<p dir="rtl">'),
    ],
)
def test_formatting_is_drawn(text, html):
    assert html in to_html(text)


def test_direction_follows_most_of_the_words():
    assert [direction(text) for text in ("ما هو Python؟", "שלום means peace", "12")] == ["rtl", "ltr", "ltr"]


def test_a_figure_is_marked_where_it_stands_and_nowhere_else():
    text = "1. Order **2044** has 3 parts,\r\n2. for `A-1`, in 3 days"
    at = text.rindex("3")
    figures = [
        Figure(start=text.index("2044"), end=text.index("2044") + 4, source="Result of get", quote='id "2044" <b>'),
        Figure(start=text.index("A-1"), end=text.index("A-1") + 3, source="Your message", quote="A-1"),
        Figure(start=at, end=at + 1),
    ]
    html = to_html(text, figures)
    marks = re.findall(r'<span class="pn-(\w+)"[^>]*>([^<]*)</span>(.{5})', html)
    assert marks == [("traced", "2044", "</str"), ("traced", "A-1", "</cod"), ("unsupported", "3", " days")]
    assert "Result of get:\nid &quot;2044&quot; &#60;b&gt;" in html


def test_diagrams_are_split_out_and_other_viewers_are_judged():
    assert [part.diagram for part in sections("A\n```mermaid\na -->|b| c\n```\nB")] == ["", "a -->|b| c\n", ""]
    assert is_portable("# A\n\n**b** `c` $x$\n\n```\n2*3*4\n```")
    assert not any(map(is_portable, ["2*3*4", r"C:\bob\.ssh", "__init__.py"]))


PIECES = ["*", "**", "_", "`", "```", "$", "$$", "\\", "\\[", "\\]", "|", "-", "\n", "\r\n", " ", "> ", "a", "7", "中"]
PIECES += ["![", "](", "http://x.test/", ")", "<img src=x>", '"', "<br>", "\n|-|-|\n", "javascript:"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_gives_only_harmless_tags_and_loses_no_letter(text):
    html = to_html(text, [Figure(start=2, end=9)])
    harmless = "p br em strong code pre div span a ul li blockquote table thead tbody tr th td h2 hr".split()  # noqa: SIM905
    assert set(re.findall(r"<(\w+)", html)) <= set(harmless)
    assert all(address.startswith("http") for address in re.findall('href="([^"]*)', html))
    assert "](" in text or html.count("中") == text.count("中")
    assert 0 <= settled_length(text) <= len(text)
