"""What each command does. It is kept apart from the command's options, so that help imports none of it."""
