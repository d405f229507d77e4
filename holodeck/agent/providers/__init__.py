"""One module per wire format or kind of server."""
