"""Idle and full-load watts for each virtual CPU, published by Cloud Carbon Footprint from SPECpower results."""

from collections.abc import Mapping

WATTS_PER_VCPU = {
    "Sandy Bridge": (2.17, 8.58),
    "Ivy Bridge": (3.04, 8.25),
    "Haswell": (1.90, 6.01),
    "Broadwell": (0.71, 3.69),
    "Skylake": (0.64, 4.19),
    "Coffee Lake": (1.14, 5.42),
    "Cascade Lake": (0.64, 3.97),
    "EPYC 1st Gen": (0.82, 2.55),
    "EPYC 2nd Gen": (0.47, 1.69),
    "EPYC 3rd Gen": (0.45, 2.02),
    "Graviton2": (0.47, 1.69),
}
_INTEL_MODELS = {
    "Sandy Bridge": (42, 45),
    "Ivy Bridge": (58, 62),
    "Haswell": (60, 63, 69, 70),
    "Broadwell": (61, 71, 79, 86),
    "Skylake": (78, 85, 94),
    "Coffee Lake": (158,),
}
_NEOVERSE_N1 = "0xd0c"


def processor_family(info: Mapping[str, str]) -> tuple[str, bool]:
    """A core's family and True; or, where none is published for it, its maker's newest and False."""
    family, model, stepping = (
        int(info[k]) if info.get(k, "").isdecimal() else 0 for k in ("cpu family", "model", "stepping")
    )
    if info.get("vendor_id") == "GenuineIntel":
        if model == 85 and stepping >= 5:
            return "Cascade Lake", True
        found = [name for name, models in _INTEL_MODELS.items() if family == 6 and model in models]
        return (found[0], True) if found else ("Cascade Lake", False)
    if info.get("vendor_id") == "AuthenticAMD":
        if family == 23:
            return "EPYC 1st Gen" if model < 48 else "EPYC 2nd Gen", True
        return "EPYC 3rd Gen", family == 25 and model < 16
    return "Graviton2", info.get("CPU part") == _NEOVERSE_N1
