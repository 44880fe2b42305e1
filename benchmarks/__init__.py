"""What troth costs, beside its peers. Run `tox -e benchmark`."""
