"""The control API and the page that steer a mock's worlds."""
