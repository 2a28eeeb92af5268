import pytest

from scripts.check_platform import obstacle


@pytest.mark.parametrize(
    ("python", "macos", "machine", "said"),
    [
        ((3, 10), "", "x86_64", "this is 3.10"),
        ((3, 15), "", "x86_64", "this is 3.15"),
        ((3, 12), "15.1", "x86_64", "Intel Mac"),
        ((3, 12), "13.6", "arm64", "macOS 14"),
    ],
)
def test_a_platform_without_wheels_is_named(python, macos, machine, said):
    assert said in obstacle(python, macos, machine)


def test_supported_platforms_pass():
    assert obstacle((3, 11), "", "aarch64") is obstacle((3, 14), "14.0", "arm64") is None
