"""CEL selectors, on devices shaped like those of NVIDIA's driver."""

import subprocess
import sys
from dataclasses import replace

import pytest

from berth.model.cel import evaluate, programs
from berth.model.devices import Attribute, Capacity, Device, DeviceId
from berth.model.quantities import NANO

DRIVER = "gpu.nvidia.com"
A = f"device.attributes['{DRIVER}']"
C = f"device.capacity['{DRIVER}']"


def gpu(number=0, gibibytes=40, **changes):
    attributes = {
        "type": Attribute("string", "gpu"),
        "uuid": Attribute("string", f"GPU-{number}"),
        "productName": Attribute("string", "NVIDIA A100-PCIE-40GB"),
        "driverVersion": Attribute("version", "550.54.15"),
        "firmware": Attribute("version", "1.2.3-rc.1+build.5"),
        "cores": Attribute("int", 108),
        "ecc": Attribute("bool", True),
    } | changes
    return Device(
        id=DeviceId(DRIVER, f"node-{number // 8}", f"gpu-{number % 8}"),
        attributes={f"{DRIVER}/{name}": each for name, each in attributes.items() if each}
        | {"acme/rack": Attribute("int", 7)},
        capacity={f"{DRIVER}/memory": Capacity("memory", gibibytes * 2**30 * NANO)},
    )


TRUE = [
    f"device.driver == '{DRIVER}' && {A}.type == 'gpu'",
    f"{A}['type'] in ['gpu', 'mig'] && {A}.ecc && {A}.cores > 100",
    "device.attributes.acme.rack == 7 && device.attributes.?acme.?rack == optional.of(7)",
    "!device.allowMultipleAllocations",
    f"{A}.productName.lowerAscii().matches('^.*a100.*$')",
    f"{A}.productName.substring(7, 11) == 'A100' && {A}.productName.indexOf('A100') == 7",
    "'a,b'.split(',').join('-') == 'a-b' && '%d'.format([1]) == '1'",
    f"{A}.cores > 107.5 && size(device.driver) > 1.5 && sets.contains([1], [1])",
    f"1 < 2.0 && device.attributes[?'none'].hasValue() && optional.of({A}.ecc).value()",
    f"cel.bind(g, {A}, g.type == 'gpu' && g.cores == 108)",
    "cel.bind(device, {'attributes': {'a': 1}}, !has(device.attributes.b))",
    f"{A}.exists(name, name == 'uuid')",
    # Unknown domains and names.
    "device.attributes['none'].size() == 0 && device.capacity.none.size() == 0",
    "!('none' in device.attributes) && !has(device.attributes['none'].x)",
    "device.attributes['none'].size() == 0 && device.attributes.size() == 2",
    "device.attributes[device.driver + 'x'].size() == 0",
    "cel.bind(all, device.attributes, all['none'].size() == 0 && !('none' in all))",
    "device.attributes[?'none'].hasValue() && has(device.attributes.none)",
    "device.?attributes['none'].hasValue()",
    f"'{DRIVER}' in device.attributes && 'uuid' in {A} && has({A}.uuid)",
    f"{A}.?profile.orValue('') == '' && !{A}[?'profile'].hasValue()",
    f"{A}.?cores.optMap(n, n + 1).orValue(0) == 109",
    f"{A}.profile == '1g.5gb' || true",
    # Quantities.
    f"{C}.memory == quantity('40960Mi') && {C}.memory != quantity('40G')",
    f"{C}.memory.compareTo(quantity('40Gi')) == 0",
    f"{C}.memory.isGreaterThan(quantity('9Gi')) && {C}.memory.isLessThan(quantity('1Ti'))",
    f"{C}.memory.add(quantity('1Gi')).sub(1).add(1).sub(quantity('41Gi')) == quantity('0')",
    f"{C}.memory.isInteger() && {C}.memory.asInteger() == 42949672960",
    "!quantity('500m').isInteger() && quantity('500m').asApproximateFloat() == 0.5",
    "sign(quantity('-1m')) == -1 && sign(quantity('0')) == 0 && sign(quantity('1k')) == 1",
    "isQuantity('1.5e3') && !isQuantity('1GB') && !isQuantity('')",
    # Versions.
    f"{A}.driverVersion.isGreaterThan(semver('550.9.0'))",
    f"{A}.driverVersion.major() == 550 && {A}.driverVersion.minor() == 54",
    f"{A}.firmware == semver('1.2.3-rc.1+other') && {A}.firmware.patch() == 3",
    f"{A}.firmware.isLessThan(semver('1.2.3')) && {A}.driverVersion != '550.54.15'",
    "semver('1.0.0-rc.2').compareTo(semver('1.0.0-rc.10')) == -1",
    "semver('1.0.0-9').isLessThan(semver('1.0.0-a'))",
    "semver('1.0.0-a').isLessThan(semver('1.0.0-a.1'))",
    "semver('v9', true) == semver('9.0.0') && semver('01.00.03-a', true) == semver('1.0.3-a')",
    "isSemver('v1.0', true) && isSemver('1.0.0-0a+001') && !isSemver('1.0-rc', true)",
    "!['v1.0.0', '1.0', '01.0.0', '1.0.0-01', '1.0.0-', '1.0.0+', ''].exists(v, isSemver(v))",
    # Sets and lists.
    f"sets.contains(['gpu', 'mig'], [{A}.type]) && !sets.intersects([{A}.ecc], [dyn(1)])",
    f"sets.equivalent([{C}.memory], [quantity('40Gi'), quantity('40960Mi')])",
    f"[{A}.cores, 2].sum() == 110 && [0.5, 1.0].sum() == 1.5",
    f"[{A}.?x.or({A}.?cores).value(), {A}[?'x'].orValue(0)].max() == 108",
    "[2, 1, 3].min() == 1 && ['a', 'b'].max() == 'b' && [1, 1, 2].isSorted()",
    "[1, 2, 1].indexOf(1) == 0 && [1, 2, 1].lastIndexOf(1) == 2 && [1].indexOf(5) == -1",
    "[2, 1, 2].distinct().sort() == [1, 2] && [1, 2].first().value() == 1",
]
FALSE = [
    f"{A}.type == 'mig'",
    f"{A}.cores == '108'",
    f"'550.54.15' == {A}.driverVersion",
    "'none' in device.attributes && device.attributes['none'].x == 1",
    f"{A}.profile == '1g.5gb' && false",
    f"'{'a' * 60}!'.matches('^(a+)+$')",
]
ERRORS = [
    (f"{A}.profile == '1g.5gb'", 'no such key: "profile"'),
    ("device.attributes['none'].x == 1", 'no such key: "x"'),
    (f"{A}.cores", "the result is not a bool"),
    (f"{A}.?ecc", "an optional is used"),
    (f"{A}.driverVersion == '550.54.15'", "compare a version with semver()"),
    (f"{A}.driverVersion > {A}.firmware", "compare a version with semver()"),
    (f"{A}.driverVersion.isLessThan(quantity('1'))", "expected a version"),
    (f"{A}.cores.isLessThan(quantity('1'))", "No matching overloads"),
    (f"string({A}.driverVersion) == '550.54.15'", "compare a version with semver()"),
    (f"semver('%s'.format([{A}.driverVersion])).major() == 1", "not a semantic version"),
    ("quantity('1GB') == quantity('1')", "'1GB' is not a quantity"),
    ("quantity('1m').asInteger() == 0", "cannot convert the quantity"),
    ("semver('1.0').major() == 1", "'1.0' is not a semantic version"),
    ("[1].filter(n, n > 1).min() == 1", "empty"),
    ("[9223372036854775807, 1].sum() > 0", "integer overflow"),
    ("device.driver.matches('(')", "invalid regular expression"),
]
REFUSED = [
    ("device.pool == 'node-0'", 'no such key: "pool"'),
    ("device.driver ==", "does not compile at 1:17: Syntax error"),
    ("", "does not compile"),
    ("'\ud800' == ''", "incompatible"),
    ("device.driver.find('[a-z]+') == 'gpu'", "unsupported function or unknown name 'find'"),
    ("1 < 2.0 && isURL('a')", "unsupported function or unknown name 'isURL'"),
    ("[1].all(i, v, v > i)", "unsupported: all() with two variables"),
    ("lists.range(200).all(a, lists.range(200).all(b, true))", "loop iterations"),
    ("optional.unwrap([optional.of(1)]) == [1]", "unsupported: optional.unwrap()"),
    # The library would crash on these.
    (f"[{A}.?cores].indexOf(optional.of(108)) == 0", "indexOf() with an optional"),
    ("sets.contains([{'a': [1].first()}], [])", "sets.contains() with an optional"),
    ("1 < 2.0 && [optional.none()].max() == 1", "max() with an optional"),
    ("[optional.of(optional.of(1)).value()].sum() == 1", "sum() with an optional"),
    ("[device.?attributes.acme['rack']].min() == 1", "min() with an optional"),
    (f"[{A}.?x.orValue({A}.?y)].isSorted()", "isSorted() with an optional"),
    ("isSemver('%s'.format([b'\\xff']))", "not UTF-8"),
    ("[google.protobuf.Timestamp{seconds: -99999999999}].max() == timestamp(0)", "message literal"),
    ("_scalar(dyn(optional.none())) == 1", "No matching overloads"),
    ("(" * 40 + "true" + ")" * 40, "levels of nesting"),
    (f"{A}['\\x1b{'x' * 500}']", "no such key"),
]


@pytest.fixture
def runs(monkeypatch):
    """The devices for which the library was called, starting from an empty cache."""
    devices, run = [], programs._Program.run
    programs._compile.cache_clear()
    monkeypatch.setattr(
        programs._Program, "run", lambda self, device: devices.append(device) or run(self, device)
    )
    return devices


@pytest.mark.parametrize("expression", TRUE + FALSE)
def test_answers(expression):
    assert evaluate(expression, gpu()) is (expression in TRUE)


@pytest.mark.parametrize(("expression", "message"), ERRORS + REFUSED, ids=ascii)
def test_errors_are_short_and_printable(expression, message):
    answer = evaluate(expression, gpu())
    assert message in answer
    assert answer.isprintable()
    assert len(answer) <= 160


@pytest.mark.parametrize(
    ("expression", "evaluations"),
    [
        (f"device.driver == '{DRIVER}' && {A}.type == 'gpu'", 1),
        (f"cel.bind(g, {A}, g.cores > 1 && has(g.uuid))", 1),
        (f"'{DRIVER}' in device.attributes && {C}.memory.isInteger()", 1),
        (f"{A}.uuid != 'GPU-3' && 'GPU-4' != {A}.uuid", 3),
        (f"{A}.uuid in ['GPU-3', 'GPU-4']", 3),
        (f"{A}.uuid == 'GPU-3' || {A}.uuid.endsWith('7')", 50),
        (f"{A}.exists(name, {A}[name] == 'GPU-3')", 50),
    ],
)
def test_devices_that_a_selector_cannot_tell_apart_share_an_answer(runs, expression, evaluations):
    for number in [*range(50), *range(50)]:
        evaluate(expression, gpu(number))
    assert len(runs) == evaluations


@pytest.mark.parametrize(
    "expression",
    [
        *TRUE,
        *FALSE,
        *(expression for expression, _ in ERRORS),
        f"{A}['uu' + 'id'] == 'GPU-1'",
        f"{A}.uuid < 'GPU-1'",
        f"{A}.uuid in ['x', 'GPU-' + '1']",
        f"{A}.uuid in {{'GPU-1': 1}}",
        f"{{'g': {A}}}.g.uuid == 'GPU-1'",
        f"[device].exists(d, d.attributes['{DRIVER}'].uuid == 'GPU-1')",
        f"[1].exists(device, .{A}.uuid == 'GPU-1')",
        f"cel.bind(device, 1, .{A}.uuid == 'GPU-1')",
        f"cel.bind(g, {A}, g).uuid == 'GPU-1'",
        f"cel.bind(u, {A}.uuid, u == 'x' || u.endsWith('1'))",
        f"device['attri' + 'butes']['{DRIVER}'].uuid == 'GPU-1'",
        f"device.attributes[?'{DRIVER}'].value().uuid == 'GPU-1'",
        "device.driver in device.capacity",
        "'acme' in device.attributes",
    ],
)
def test_a_shared_answer_is_the_device_s_own(expression):
    devices = [
        gpu(),
        gpu(1),
        gpu(gibibytes=80),
        gpu(uuid=None),
        gpu(type=Attribute("string", "gpu\0")),
        gpu(type=Attribute("string", "mig"), profile=Attribute("string", "1g.5gb")),
        gpu(ecc=Attribute("int", 1)),
        gpu(driverVersion=Attribute("string", "550.54.15")),
        gpu(driverVersion=Attribute("string", "other")),
        gpu(driverVersion=Attribute("version", "1.0.0")),
        replace(gpu(), shareable=True),
        replace(gpu(), id=DeviceId("other", "node-0", "gpu-0")),
        replace(gpu(), attributes={}),
        replace(gpu(), capacity={}),
    ]
    expected = [programs._Program(expression).run(device) for device in devices]
    assert [evaluate(expression, device) for device in devices] == expected


def test_the_answers_kept_are_bounded(monkeypatch):
    monkeypatch.setattr(programs, "_MAX_ANSWERS", 10)
    expression = f"{A}.uuid.endsWith('0')"
    assert sum(evaluate(expression, gpu(number)) for number in range(100)) == 10
    assert len(programs._compile(expression).answers) < 10


def test_the_library_is_not_imported_before_it_is_needed():
    code = "import sys, berth.model.cel; sys.exit('cel_expr_python' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
