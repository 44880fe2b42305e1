"""Planning the tasks of a check, performing them and judging their traffic."""
