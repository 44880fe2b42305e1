mkdir -p .
cat > troth.toml <<'END_OF_FILE'
# troth.toml
api = "asktone"
seed = 7

[check]
url = "https://staging.example.com/api/v1"
allow = ["write", "spend"]
budget = 10

[check.set]
models = ["3f2c1a9e-6f0d-4a2f-b1c8-3f6a1f2f9d10", "8a1b2c3d-4e5f-4a6b-8c9d-0e1f2a3b4c5d"]
END_OF_FILE
troth check --dry-run
rm troth.toml

cat > test_page.py <<'END_OF_FILE'
from troth.pytest_items import contract_tests

test_asktone = contract_tests("asktone", only=["done-*"], require=["done-is-last"])
END_OF_FILE
pytest -q -p no:schemathesis test_page.py
