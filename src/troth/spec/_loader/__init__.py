"""From files and URLs to one OpenAPI 3.1 document with local references only."""
