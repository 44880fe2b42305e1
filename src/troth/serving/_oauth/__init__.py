"""The token and authorisation routes that a document's OAuth2 schemes declare."""

from troth.serving._oauth.routes import OAuth

__all__ = ["OAuth"]
