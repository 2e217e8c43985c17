import json

import pytest
from msgspec import Raw

from napari_lymphcad.exchange.json_numbers import uniform_table


@pytest.mark.parametrize("indent", [None, 2])
def test_one_layout_reads_as_the_json_module_reads_it(indent):
    names = ['say "1", 2', "ends in \\", "µm-2 e3"]
    rows = [[1, -2.5e-7, 0.1 + 0.2], [1e22, 0, -3]]
    found = uniform_table([Raw(json.dumps(dict(zip(names, row, strict=True)), indent=indent)) for row in rows])
    assert (found[0], found[1].tolist()) == (names, rows)


@pytest.mark.parametrize(
    "texts",
    [
        [],
        ["null"],
        ["1", "2"],
        ['{"a":1,"b":2}', '{"b":1,"a":2}'],
        ['{"a":1}', '{"a":"NaN"}'],
        ['{"a":true,"b":[1,2]}'],
        ['{"a":1,"a":2}'],
        ['[{"name":"a","value":1}]'],
    ],
)
def test_anything_else_is_left_to_the_general_reader(texts):
    assert uniform_table(list(map(Raw, texts))) is None
