"""troth and Schemathesis on open-source servers, each checked from the document that it serves."""
