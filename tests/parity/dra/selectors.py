"""Random CEL selectors for the GPUs of an `Inventory`."""

from tests.devices import DRIVER

_OWN = f"device.attributes['{DRIVER}']"
_STANDARD = "device.attributes['resource.kubernetes.io']"
_MEMORY = f"device.capacity['{DRIVER}'].memory"

_PLAIN = [
    f"{_OWN}.architecture == 'Ampere'",
    f"{_OWN}.architecture in ['Hopper', 'Turing']",
    f"{_OWN}.productName.lowerAscii().matches('^.*a100.*$')",
    f"{_OWN}.productName.startsWith('NVIDIA')",
    f"{_OWN}['productName'].contains('80GB')",
    f"{_OWN}.uuid != 'GPU-0'",
    f"cel.bind(gpu, {_OWN}, gpu.brand == 'Nvidia' && gpu.architecture.size() == 6)",
    f"['GPU-1', 'GPU-2'].exists(each, each == {_OWN}.uuid)",
]
_QUANTITIES = [
    f"{_MEMORY}.compareTo(quantity('40Gi')) >= 0",
    f"{_MEMORY}.isGreaterThan(quantity('40960Mi'))",
    f"{_MEMORY}.isLessThan(quantity('16Gi'))",
    f"{_MEMORY} == quantity('80Gi')",
    f"{_MEMORY} == quantity('16e9')",
    f"{_MEMORY}.sub(quantity('39.5Gi')).isLessThan(quantity('1Gi'))",
    f"{_MEMORY}.add(1).isGreaterThan(quantity('80Gi'))",
    f"{_MEMORY}.isInteger() && {_MEMORY}.asInteger() > 16000000000",
    f"{_MEMORY}.asApproximateFloat() < 5e10",
]
_VERSIONS = [
    f"{_OWN}.cudaComputeCapability.isGreaterThan(semver('8.0.0'))",
    f"{_OWN}.cudaComputeCapability.compareTo(semver('8.0.0')) >= 0",
    f"{_OWN}.cudaComputeCapability == semver('7.5.0')",
    f"{_OWN}.cudaComputeCapability.major() == 8",
    f"{_OWN}.driverVersion.isLessThan(semver('580.9.1'))",
    f"{_OWN}.driverVersion.isGreaterThan(semver('580.20.0'))",
    f"{_OWN}.driverVersion.minor() == 9 && {_OWN}.driverVersion.patch() == 1",
]
_GUARDED = [
    f"has({_OWN}.ecc) && {_OWN}.ecc",
    f"'numa' in {_OWN} && {_OWN}.numa == 1",
    f"{_OWN}.?numa.orValue(0) == 0",
    f"{_OWN}[?'ecc'].hasValue()",
    f"{_STANDARD}.?pcieRoot.orValue('') in ['a', 'b']",
    "'resource.kubernetes.io' in device.attributes",
    "!has(device.attributes['unknown.example.com'].model)",
    f"{_OWN}.ecc || {_OWN}.brand == 'Nvidia'",
]
_KINDS = _PLAIN, _QUANTITIES, _VERSIONS, _GUARDED

GUARDS = {
    f"{_OWN}.ecc == true": f"has({_OWN}.ecc)",
    f"{_STANDARD}.pcieRoot != 'a'": f"has({_STANDARD}.pcieRoot)",
    f"{_OWN}.index == 0": f"has({_OWN}.index)",
}
"""Selectors that fail on some devices, each with the test that would prevent it."""


def draw(dice):
    first, second = (dice.choice(dice.choice(_KINDS)) for _ in range(2))
    forms = [first, f"!({first})", f"({first}) || ({second})", f"({first}) && ({second})"]
    return dice.choices(forms, [6, 2, 1, 1])[0]
