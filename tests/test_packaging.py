import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
SHIPPED = {
    "src/troth": "troth",
    "specs": "troth/specs",
    "mocks": "troth/mocks",
    "contracts": "troth/contracts",
}


def test_the_wheel_holds_every_file_of_the_source(tmp_path):
    """A subpackage that pyproject.toml does not list would vanish without a word."""
    source = tmp_path / "source"
    for folder in SHIPPED:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, source)
    expected = {
        f"{target}/{file.relative_to(source / folder).as_posix()}"
        for folder, target in SHIPPED.items()
        for file in (source / folder).rglob("*")
        if file.is_file()
    }

    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)

    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("troth/")} == expected
