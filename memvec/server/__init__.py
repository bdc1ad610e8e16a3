"""`memvec serve`: the REST API, MCP over HTTP and the page. It parses, calls and formats."""
