"""`vectorstore` and `hierarchical_document` tools, over an index that is built here."""
