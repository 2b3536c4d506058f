import tracemalloc

import pytest

from rawcall_parsers.errors import RequestError
from rawcall_templates import allowance, sandbox


def run(source):
    return sandbox.ChatTemplate(source, "the template", "<s>", "</s>").render([{"role": "user", "content": "é<"}])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{{ ''.__class__.__mro__ }}", "may not use the attribute '__class__'"),
        ("{{ raise_exception.__globals__ }}", "may not use the attribute '__globals__'"),
        ("{{ messages[0].clear() }}", "may not use the attribute 'clear'"),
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
    monkeypatch.setattr(allowance, "MAX_CPU_SECONDS", 0.05)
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
        ("{% set ids = [1] %}{% set _ = ids.append(2) %}{{ ids.pop(0) }}{{ ids }}", "1[2]"),
        ("{{ messages | map(attribute='role') | tojson }}", '["user"]'),
        ("{{ '<{}>'.format('a') ~ '%s' % 1 ~ [2, 3] | join('-') }}", "<a>12-3"),
        ("{{ strftime_now('%%') * 2 }}", "%%"),
    ],
)
def test_what_real_templates_rely_on_works(source, expected):
    assert run(source) == expected


def repeated(start, change, end=""):
    return (
        "{% set n = namespace(v="
        + start
        + ") %}{% for i in range(40) %}{% set n.v = "
        + change
        + " %}{% endfor %}"
        + end
    )


@pytest.mark.parametrize(
    "source",
    [
        repeated("'a'", "n.v + n.v"),
        repeated("'a'", "n.v ~ n.v"),
        repeated("[1]", "n.v + n.v"),
        repeated("'a'", "'%s%s' % (n.v, n.v)"),
        repeated("'\"'", "n.v | tojson"),
        repeated("s", "[n.v, n.v]", "{{ n.v }}"),
        repeated("s", "[n.v, n.v]", "{{ n.v | tojson }}"),
        repeated("s", "namespace(a=n.v, b=n.v)", "{{ n.v ~ '' }}"),
        repeated("[]", "[n.v, s[i:]]"),
        repeated("[]", "[n.v, s.partition('a')]"),
        "{% for i in range(999) %}{{ s }}{% endfor %}",
        "{% set all %}{% for i in range(999) %}{{ s }}{% endfor %}{% endset %}",
        "{% macro f(t) %}{{ f(t.upper()) }}{% endmacro %}{{ f(s) }}",
        "{{ s.replace('a', s) }}",
        "{{ s | replace('', s) }}",
        "{{ s.join(s) }}",
        "{{ range(999) | map('string') | join(s) }}",
        "{{ ([s] * 999) | map('upper') | list }}",
        "{{ s | list }}",
        "{{ 'a\nb' | indent(999999999) }}",
        "{{ [[1]] | tojson(indent=999999999) }}",
        "{{ '{:999999999}'.format(1) }}",
        "{{ '%999999999d' | format(1) }}",
        "{{ '%*d' % (999999999, 1) }}",
        "{{ 'a'.ljust(999999999) }}",
        "{{ 'a' | center(999999999) }}",
    ],
    ids=lambda source: source[-48:],
)
def test_a_template_is_stopped_before_it_takes_much_memory(monkeypatch, source):
    monkeypatch.setattr(allowance, "MAX_BYTES", 2**20)
    tracemalloc.start()
    try:
        with pytest.raises(RequestError, match="too large|may not"):
            run("{% set s = 'a' * 100000 %}" + source)
        assert tracemalloc.get_traced_memory()[1] < 8 * 2**20
    finally:
        tracemalloc.stop()


def test_memory_that_a_template_has_let_go_of_is_not_counted(monkeypatch):
    monkeypatch.setattr(allowance, "MAX_BYTES", 2**20)
    assert run(repeated("'a' * 200000", "n.v + 'a'", "{{ n.v | length }}")) == "200040"
