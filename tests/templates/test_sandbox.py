import pytest

from rawcall_parsers.errors import RequestError
from rawcall_templates import sandbox


def run(source):
    return sandbox.ChatTemplate(source, "the template", "<s>", "</s>").render([{"role": "user", "content": "é<"}])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{{ ''.__class__.__mro__ }}", "may not use the attribute '__class__'"),
        ("{{ raise_exception.__globals__ }}", "may not use the attribute '__globals__'"),
        ("{{ messages.pop() }}", "may not use the attribute 'pop'"),
        ("{% include 'other.jinja' %}", "no loader"),
        ("{{ 'a' * 10000000000 }}", "too large"),
        ("{{ 9 ** (9 ** 9) }}", "too large"),
        ("{{ range(10000000) }}", "Range too big"),
        ("{% set r = range(99999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}", "ran for more than"),
        ("{% macro f(n) %}{{ (f(n - 1) and 0) or f(n - 1) if n }}{% endmacro %}{{ f(60) }}", "ran for more than"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "recursion|ran for more than"),
        ("{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}", "nested too deeply"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("{{ raise_exception('two\\nlines\\x1b') }}", "two lines"),
        ("{{ 1 | no_such_filter }}", "not valid Jinja"),
    ],
    ids=lambda value: value[:30],
)
def test_a_hostile_or_broken_template_gives_a_one_line_error(monkeypatch, source, cause):
    monkeypatch.setattr(sandbox, "MAX_CPU_SECONDS", 0.05)
    with pytest.raises(RequestError, match=cause) as caught:
        run(source)
    assert str(caught.value).startswith("the template ") and str(caught.value).isprintable()


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{{ messages[0].content | tojson }}", '"é<"'),
        ("{% generation %}{{ eos_token }}{% endgeneration %}", "</s>"),
        ("{% for n in [1, 2, 3] %}{{ loop.length }}{{ loop.last }}{% break %}{% endfor %}", "3False"),
        ("{{ 'Functions: ' + functions }}", "Functions: "),
        ("{{ strftime_now('%%') * 2 }}", "%%"),
    ],
)
def test_what_real_templates_rely_on_works(source, expected):
    assert run(source) == expected
