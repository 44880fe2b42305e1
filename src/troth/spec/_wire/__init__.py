"""Requests and replies as they travel, read into typed values and written from them."""
