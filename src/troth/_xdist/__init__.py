"""A check whose tasks are performed by pytest-xdist workers, on this host or on others."""
