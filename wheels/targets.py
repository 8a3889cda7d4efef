"""The platforms for which there is a wheel."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """A platform, as zig names it and as a wheel's name does. Both give its oldest version."""

    triple: str
    tag: str

    @property
    def is_windows(self) -> bool:
        return "windows" in self.triple

    @property
    def suffix(self) -> str:
        """The ending of an executable's name."""
        return ".exe" if self.is_windows else ""


TARGETS = {
    "linux-x86_64": Target("x86_64-linux-gnu.2.28", "manylinux_2_28_x86_64"),
    "linux-aarch64": Target("aarch64-linux-gnu.2.28", "manylinux_2_28_aarch64"),
    "windows-x86_64": Target("x86_64-windows-gnu", "win_amd64"),
    "macos-arm64": Target("aarch64-macos.12.0", "macosx_12_0_arm64"),
    "macos-x86_64": Target("x86_64-macos.12.0", "macosx_12_0_x86_64"),
}
